//! What the main lane's data instructions do, written once over any kind of word.
//!
//! The words are numbers when a bundle is run, numbers with their undefined bits when it is checked,
//! and Cranelift values when it is compiled. Every operand is read, and every address checked,
//! before anything is written.

use super::step::{Access, Data, Register, Source};
use codelet_ir::isa::AccessKind::{self, Load, Store};
use codelet_ir::isa::WordOp::{self, Add, And, Or, ShiftLeft, ShiftRight, ShiftRightSigned};

const ADDRESS_BITS: u32 = 21;
const ADDRESS_MASK: u32 = (1 << ADDRESS_BITS) - 1;
/// The bits of the third packed address that lie in the low register.
const LOW_PART: u32 = 32 - ADDRESS_BITS;
const STRIDE_BITS: u32 = 10;

pub trait Datapath {
    type Word: Copy;
    type Error;

    fn source(&mut self, source: Source) -> Self::Word;
    fn write(&mut self, register: Register, value: Self::Word);
    fn compute(&mut self, op: WordOp, a: Self::Word, b: Self::Word) -> Self::Word;
    /// `then` if `condition` is not zero.
    fn select(&mut self, condition: Self::Word, then: Self::Word, otherwise: Self::Word) -> Self::Word;
    /// The three checks of [`super::DataMap`].
    fn check(&mut self, address: Self::Word, bytes: u32) -> Result<(), Self::Error>;
    fn check_interleaved(&mut self, address: Self::Word) -> Result<(), Self::Error>;
    fn check_apart(&mut self, first: Self::Word, second: Self::Word) -> Result<(), Self::Error>;
    /// Loads or stores registers at an address that has been checked.
    fn transfer(&mut self, access: Access, address: Self::Word) -> Result<(), Self::Error>;

    #[inline(always)]
    fn read(&mut self, register: Register) -> Self::Word {
        self.source(register.into())
    }

    #[inline(always)]
    fn with_constant(&mut self, op: WordOp, a: Self::Word, constant: u32) -> Self::Word {
        let constant = self.source(constant.into());
        self.compute(op, a, constant)
    }

    /// A number of accesses, in bytes.
    #[inline(always)]
    fn scale(&mut self, count: Source, access: Access) -> Self::Word {
        let count = self.source(count);
        self.with_constant(ShiftLeft, count, access.bytes.trailing_zeros())
    }
}

#[inline(always)]
pub fn run<D: Datapath>(d: &mut D, data: &Data) -> Result<(), D::Error> {
    match *data {
        Data::Word { op, to, a, b } => {
            let (a, b) = (d.source(a), d.source(b));
            let result = d.compute(op, a, b);
            d.write(to, result);
        }
        Data::MoveIf { to, condition, value } => {
            let (condition, value, old) = (d.read(condition), d.read(value), d.read(to));
            let result = d.select(condition, value, old);
            d.write(to, result);
        }
        Data::Pack { to, addresses } => {
            let addresses = addresses.map(|register| d.read(register));
            pack(d, to, addresses);
        }
        // The commonest shapes are spelt out, so that each is compiled with its sizes known.
        Data::Single { access, base, delta, offset, steps } => match (access.kind, access.bytes) {
            (Load, 4) => single(d, access.shaped(Load, 4), [base, delta], offset, steps)?,
            (Load, 8) => single(d, access.shaped(Load, 8), [base, delta], offset, steps)?,
            (Store, 4) => single(d, access.shaped(Store, 4), [base, delta], offset, steps)?,
            (Store, 8) => single(d, access.shaped(Store, 8), [base, delta], offset, steps)?,
            _ => single(d, access, [base, delta], offset, steps)?,
        },
        Data::Paced {
            accesses: [Some((load @ Access { bytes: 8, .. }, first)), None, Some((store, third))],
            addresses,
            strides,
        } => {
            let accesses = [Some((load.shaped(Load, 8), first)), None, Some((store.shaped(Store, 8), third))];
            paced(d, &accesses, addresses, strides)?;
        }
        Data::Paced { ref accesses, addresses, strides } => paced(d, accesses, addresses, strides)?,
        Data::Sparse { dense, sparse, pointer, base, delta, shift } => {
            let (first, base, delta) = (d.read(pointer), d.read(base), d.read(delta));
            let delta = field(d, delta, shift.into(), 16);
            let second = d.compute(Add, base, delta);
            load_two(d, [dense, sparse], [first, second])?;
            let advanced = d.with_constant(Add, first, dense.bytes.into());
            d.write(pointer, advanced);
        }
        Data::TwoHalves { to, base, deltas, steps } => two_halves(d, to, base, deltas, steps)?,
    }
    Ok(())
}

impl Access {
    #[inline(always)]
    fn shaped(self, kind: AccessKind, bytes: u8) -> Access {
        Access { kind, bytes, ..self }
    }
}

#[inline(always)]
fn single<D: Datapath>(
    d: &mut D,
    access: Access,
    [base, delta]: [Register; 2],
    offset: Source,
    steps: bool,
) -> Result<(), D::Error> {
    let (base, old, offset) = (d.read(base), d.read(delta), d.scale(offset, access));
    let moved = d.compute(Add, old, offset);
    let address = d.compute(Add, base, if steps { old } else { moved });
    d.check(address, access.bytes.into())?;
    d.transfer(access, address)?;
    // Guess: a load into its own delta register wins over the increment.
    if steps && (access.kind == Store || access.register != delta) {
        d.write(delta, moved);
    }
    Ok(())
}

#[inline(always)]
fn field<D: Datapath>(d: &mut D, word: D::Word, shift: u32, bits: u32) -> D::Word {
    let shifted = d.with_constant(ShiftRight, word, shift);
    d.with_constant(And, shifted, (1 << bits) - 1)
}

/// The low `bits` of `low`, with `high` above them.
#[inline(always)]
fn join<D: Datapath>(d: &mut D, low: D::Word, bits: u32, high: D::Word) -> D::Word {
    let (low, high) = (d.with_constant(And, low, (1 << bits) - 1), d.with_constant(ShiftLeft, high, bits));
    d.compute(Or, low, high)
}

#[inline(always)]
fn pack<D: Datapath>(d: &mut D, to: Register, [first, second, third]: [D::Word; 3]) {
    let rest = field(d, third, LOW_PART, ADDRESS_BITS - LOW_PART);
    let (low, high) = (join(d, first, ADDRESS_BITS, third), join(d, second, ADDRESS_BITS, rest));
    d.write(to, low);
    d.write(to.plus(1), high);
}

#[inline(always)]
fn unpack<D: Datapath>(d: &mut D, pair: Register) -> [D::Word; 3] {
    let (low, high) = (d.read(pair), d.read(pair.plus(1)));
    let (part, rest) =
        (d.with_constant(ShiftRight, low, ADDRESS_BITS), field(d, high, ADDRESS_BITS, ADDRESS_BITS - LOW_PART));
    [d.with_constant(And, low, ADDRESS_MASK), d.with_constant(And, high, ADDRESS_MASK), join(d, part, LOW_PART, rest)]
}

#[inline(always)]
fn paced<D: Datapath>(
    d: &mut D,
    accesses: &[Option<(Access, u8)>; 3],
    pair: Register,
    strides: Register,
) -> Result<(), D::Error> {
    // Written out for each address, since loops over the three slow the simulator down.
    let [a, b, c] = unpack(d, pair);
    let [first, second, third] = *accesses;
    let advanced = [pace(d, first, a, strides)?, pace(d, second, b, strides)?, pace(d, third, c, strides)?];
    if first.is_some() && second.is_some() {
        d.check_apart(a, b)?;
    }
    if first.is_some() && third.is_some() {
        d.check_apart(a, c)?;
    }
    if second.is_some() && third.is_some() {
        d.check_apart(b, c)?;
        d.check_interleaved(b)?;
    }
    // The store comes first, since a load may replace its registers.
    if let Some((access, _)) = third {
        d.transfer(access, c)?;
    }
    if let Some((access, _)) = first {
        d.transfer(access, a)?;
    }
    if let Some((access, _)) = second {
        d.transfer(access, b)?;
    }
    pack(d, pair, advanced);
    Ok(())
}

/// Checks one of the packed addresses, if it is used, and gives its next value.
#[inline(always)]
fn pace<D: Datapath>(
    d: &mut D,
    used: Option<(Access, u8)>,
    address: D::Word,
    strides: Register,
) -> Result<D::Word, D::Error> {
    let Some((access, selector)) = used else { return Ok(address) };
    d.check(address, access.bytes.into())?;
    let distance = if selector == 0 {
        d.source(u32::from(access.bytes).into())
    } else {
        let strides = d.read(strides);
        let top = d.with_constant(ShiftLeft, strides, 32 - STRIDE_BITS * u32::from(selector));
        let stride = d.with_constant(ShiftRightSigned, top, 32 - STRIDE_BITS);
        d.with_constant(ShiftLeft, stride, access.bytes.trailing_zeros())
    };
    Ok(d.compute(Add, address, distance))
}

fn load_two<D: Datapath>(d: &mut D, accesses: [Access; 2], addresses: [D::Word; 2]) -> Result<(), D::Error> {
    d.check(addresses[0], accesses[0].bytes.into())?;
    d.check(addresses[1], accesses[1].bytes.into())?;
    d.check_apart(addresses[0], addresses[1])?;
    d.transfer(accesses[0], addresses[0])?;
    d.transfer(accesses[1], addresses[1])
}

/// Guess: the low delta feeds the low register and advances by one half; the high one by as many as the mini-delta.
fn two_halves<D: Datapath>(
    d: &mut D,
    to: Register,
    base: Register,
    deltas: Register,
    steps: Register,
) -> Result<(), D::Error> {
    let (base, both, minis) = (d.read(base), d.read(deltas), d.read(steps));
    let [low, high] = [0, 16].map(|shift| field(d, both, shift, 16));
    let addresses = [low, high].map(|delta| d.compute(Add, base, delta));
    let accesses = [0, 1].map(|n| Access { kind: AccessKind::LoadBroadcast, register: to.plus(n), bytes: 2 });
    load_two(d, accesses, addresses)?;
    let mini = field(d, minis, 0, 4);
    let distance = d.compute(Add, mini, mini);
    let (low, high) = (d.with_constant(Add, low, 2), d.compute(Add, high, distance));
    let (both, rest) = (join(d, low, 16, high), d.with_constant(ShiftRight, minis, 4));
    d.write(deltas, both);
    d.write(steps, rest);
    Ok(())
}
