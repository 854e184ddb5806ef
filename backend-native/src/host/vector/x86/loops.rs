//! Encodes the loops around the bodies: over rows, over the trips of each stage, and inside the trips.

use super::assembler::Forward;
use super::assembler::Operand::{self, Indexed, Memory, Number, Register};
use super::stages::Stage;
use super::{Encoder, POINTERS, SPARE_TRIPS, TEMPORARY, Word};
use codelet_ir::wide::Then;
use iced_x86::Code;
use iced_x86::Register::{EAX, RAX};

impl<'b> Encoder<'b> {
    /// Leaves in `TEMPORARY` the rows that have not run.
    pub(super) fn rows(&mut self, stages: &'b [Stage]) {
        let (start, trips, count) = (self.asm.bytes.len(), self.word(Word::Trips), self.word(Word::Count(0)));
        let failures: Vec<Forward> = (0..self.memory.jumps.len()).map(|nth| self.start_row(nth)).collect();
        self.row(stages, true);
        for (nth, &pointer) in POINTERS[..self.vectors.steps.len()].iter().enumerate() {
            if self.memory.jumps.iter().all(|jump| jump.stream != nth) {
                let skip = self.word(Word::Skip(nth));
                self.asm.emit(Code::Add_r64_rm64, &[Register(pointer), skip]);
            }
        }
        self.asm.emit(Code::Mov_r64_rm64, &[SPARE_TRIPS, trips]);
        self.asm.emit(Code::Dec_rm64, &[count]);
        self.asm.branch(Code::Jne_rel32_64, start);
        failures.into_iter().for_each(|branch| self.asm.land(branch));
        self.asm.emit(Code::Mov_r64_rm64, &[TEMPORARY, count]);
    }

    /// Points a stream that jumps at its row. Gives the branch that is taken if that is out of range.
    fn start_row(&mut self, nth: usize) -> Forward {
        let (jump, start) = (&self.memory.jumps[nth], Register(EAX));
        let [data, first, scale, limit] =
            [Word::Data, Word::First, Word::Scale, Word::Limit].map(|word| self.word(word(nth)));
        let ((source, offset, size), pointer) = (jump.loaded, POINTERS[jump.stream]);
        let load = [Code::Movzx_r32_rm8, Code::Movzx_r32_rm16, Code::Mov_r32_rm32][size.ilog2() as usize];
        self.asm.emit(load, &[start, Memory(POINTERS[source], offset)]);
        self.asm.emit(Code::Imul_r32_rm32, &[start, scale]);
        self.asm.emit(Code::Add_r32_rm32, &[start, first]);
        self.asm.emit(Code::Cmp_r64_rm64, &[TEMPORARY, limit]);
        let failure = self.asm.branch_forward(Code::Jg_rel32_64);
        self.asm.emit(Code::Mov_r64_rm64, &[Register(pointer), data]);
        self.asm.emit(Code::Lea_r64_m, &[Register(pointer), Indexed(pointer, RAX, jump.size, 0)]);
        failure
    }

    /// Leaves in `TEMPORARY` the trips that have not run. They fill 128 bits unless they `may_be_few`.
    pub(super) fn row(&mut self, stages: &'b [Stage], may_be_few: bool) {
        let (mut owed, mut done) = (0, Vec::new());
        for (nth, stage) in stages.iter().enumerate() {
            let steps_back = self.vectors.is_repeatable && stage.is_one_vector() && stage.trips > 1;
            let takes_the_rest = steps_back && !may_be_few && stage.parts[0].shape.bytes == 16;
            self.asm.emit(Code::Sub_rm64_imm32, &[SPARE_TRIPS, Number(stage.trips as i32 - owed)]);
            owed = stage.trips as i32;
            let skip = self.asm.branch_forward(Code::Js_rel32_64);
            let (start, failures) = self.repeat(stage, nth == 0);
            // A stage that is skipped leaves some trips, so only the last must count them.
            let mut onwards = vec![skip];
            if nth + 1 == stages.len() {
                self.land_all(&mut onwards);
            }
            self.count_what_is_left(owed);
            done.push(self.asm.branch_forward(Code::Je_rel32_64));
            if steps_back {
                self.land_all(&mut onwards);
                if !takes_the_rest {
                    let trips = self.word(Word::Trips);
                    self.asm.emit(Code::Cmp_rm64_imm32, &[trips, Number(owed)]);
                    onwards.push(self.asm.branch_forward(Code::Jb_rel32_64));
                }
                self.step_back();
                self.asm.branch(Code::Jmp_rel32_64, start);
            } else if !failures.is_empty() {
                onwards.push(self.asm.branch_forward(Code::Jmp_rel32_64));
            }
            if !failures.is_empty() {
                failures.into_iter().for_each(|branch| self.asm.land(branch));
                self.count_what_is_left(owed);
                done.push(self.asm.branch_forward(Code::Jmp_rel32_64));
            }
            self.land_all(&mut onwards);
            if takes_the_rest {
                break;
            }
        }
        self.land_all(&mut done);
    }

    fn land_all(&mut self, branches: &mut Vec<Forward>) {
        branches.drain(..).for_each(|branch| self.asm.land(branch));
    }

    /// Also sets the flags.
    fn count_what_is_left(&mut self, owed: i32) {
        self.asm.emit(Code::Mov_r64_rm64, &[TEMPORARY, SPARE_TRIPS]);
        self.asm.emit(Code::Add_rm64_imm32, &[TEMPORARY, Number(owed)]);
    }

    /// Moves the pointers so that one more vector ends at the last trip.
    fn step_back(&mut self) {
        for (nth, (&pointer, &step)) in POINTERS.iter().zip(&self.vectors.steps).enumerate() {
            match step {
                Some(0) => continue,
                Some(step) => self.asm.emit(Code::Imul_r64_rm64_imm32, &[TEMPORARY, SPARE_TRIPS, Number(step)]),
                None => {
                    let stride = self.word(Word::Stride(nth));
                    self.asm.emit(Code::Mov_r64_rm64, &[TEMPORARY, stride]);
                    self.asm.emit(Code::Imul_r64_rm64, &[TEMPORARY, SPARE_TRIPS]);
                }
            }
            self.asm.emit(Code::Add_r64_rm64, &[Register(pointer), TEMPORARY]);
        }
        self.asm.emit(Code::Xor_r64_rm64, &[SPARE_TRIPS, SPARE_TRIPS]);
    }

    /// Goes round a stage, at least once, until `SPARE_TRIPS` is negative. Gives the start of that loop, and the branches that leave
    /// the trips to the caller.
    fn repeat(&mut self, stage: &'b Stage, is_aligned: bool) -> (usize, Vec<Forward>) {
        let trips = stage.trips as i32;
        if is_aligned {
            self.asm.align(32);
        }
        let start = self.asm.bytes.len();
        let mut failures: Vec<Forward> = (0..stage.copies).flat_map(|copy| self.parts(stage, copy)).collect();
        for (nth, (&pointer, &step)) in POINTERS.iter().zip(&self.vectors.steps).enumerate() {
            match step {
                Some(0) => {}
                Some(step) => self.asm.emit(Code::Add_rm64_imm32, &[Register(pointer), Number(step * trips)]),
                None => {
                    let stride = self.word(Word::Stride(nth));
                    self.asm.emit(Code::Imul_r64_rm64_imm32, &[TEMPORARY, stride, Number(trips)]);
                    self.asm.emit(Code::Add_r64_rm64, &[Register(pointer), TEMPORARY]);
                }
            }
        }
        self.asm.emit(Code::Sub_rm64_imm32, &[SPARE_TRIPS, Number(trips)]);
        self.asm.branch(Code::Jns_rel32_64, start);
        if stage.is_hopeful {
            self.land_all(&mut failures);
        }
        (start, failures)
    }

    /// Gives the branches that are taken if a verdict fails.
    fn parts(&mut self, stage: &'b Stage, copy: u32) -> Vec<Forward> {
        let (mut failures, mut open) = (Vec::new(), Vec::<(Operand, usize)>::new());
        for (at, body) in stage.parts.iter().enumerate() {
            self.body = body;
            failures.extend(self.one_body(copy));
            match body.then {
                Then::Enter(nth) => {
                    let (mut counter, count) = (self.counter(), self.word(Word::Count(nth)));
                    self.asm.emit(Code::Mov_r64_rm64, &[counter, count]);
                    if stage.parts[at + 1].then == Then::Repeat(nth) {
                        self.asm.align(16);
                    } else {
                        counter = self.word(Word::Counter(nth));
                        self.asm.emit(Code::Mov_rm64_r64, &[counter, self.counter()]);
                    }
                    open.push((counter, self.asm.bytes.len()));
                }
                Then::Repeat(nth) => {
                    let (counter, top) = open.pop().expect("the loop was entered");
                    self.move_pointers(nth, Code::Add_r64_rm64, Word::Pitch);
                    self.asm.emit(Code::Dec_rm64, &[counter]);
                    self.asm.branch(Code::Jne_rel32_64, top);
                    self.move_pointers(nth, Code::Sub_r64_rm64, Word::Span);
                }
                Then::End => {}
            }
        }
        failures
    }

    fn move_pointers(&mut self, other: usize, code: Code, by: fn(usize, usize) -> Word) {
        for (stream, _) in self.memory.others[other].pitches.iter().enumerate().filter(|(_, pitch)| pitch.is_some()) {
            let distance = self.word(by(other, stream));
            self.asm.emit(code, &[Register(POINTERS[stream]), distance]);
        }
    }
}
