//! Makes well-typed programs that end and never fault, with effects wherever the grammar allows one.

use codelet_ir::types::Type::{self, *};
use codelet_testsuite::random::Lcg;

use super::numbers::limits;
use super::tree::*;

const INTEGERS: [Type; 8] = [U8, I8, U16, I16, U32, I32, U32, I32];
const ARRAY_LENGTH: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Scalar,
    /// A field of the vertex, which is long enough to be cut.
    Field,
    Slice,
    Array,
    Record,
}

#[derive(Clone, Copy)]
struct Visible {
    name: Name,
    ty: Type,
    shape: Shape,
    is_mutable: bool,
}

/// The ways out of the code that is being made.
#[derive(Clone, Default)]
struct Exits {
    loops: Vec<usize>,
    result: Option<Type>,
}

pub struct Generator {
    pub random: Lcg,
    visible: Vec<Visible>,
    functions: Vec<Function>,
    exits: Exits,
    names: usize,
    depth: u32,
}

fn boxed(ty: Type, kind: Kind) -> Box<Expr> {
    Box::new(Expr { ty, kind })
}

fn infix(ty: Type, op: &'static str, a: Expr, b: Expr) -> Expr {
    Expr { ty, kind: Kind::Infix(op, Box::new(a), Box::new(b)) }
}

fn number(ty: Type, value: f64) -> Expr {
    Expr { ty, kind: Kind::Literal(format!("{value}{ty}"), value) }
}

impl Generator {
    pub fn program(seed: u32) -> (Program, Generator) {
        let (visible, functions, exits) = Default::default();
        let mut this = Generator {
            random: Lcg(seed.wrapping_mul(0x9E37_79B9)),
            visible,
            functions,
            exits,
            names: Type::ALL.len(),
            depth: 0,
        };
        for _ in 0..this.random.below(3) {
            let function = this.function();
            this.functions.push(function);
        }
        let field = |(id, ty)| Visible { name: Name { id, spelling: id }, ty, shape: Shape::Field, is_mutable: true };
        (this.visible, this.exits) = (Type::ALL.into_iter().enumerate().map(field).collect(), Exits::default());
        let body = this.block(8, None);
        (Program { functions: std::mem::take(&mut this.functions), body }, this)
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.random.below(items.len() as u32) as usize]
    }

    fn chance(&mut self, one_in: u32) -> bool {
        self.random.below(one_in) == 0
    }

    /// A number of the type, often one at which something turns.
    pub fn value(&mut self, ty: Type, is_finite: bool) -> f64 {
        let small = f64::from(self.random.below(12)) - if ty.is_signed() || ty.is_float() { 4.0 } else { 0.0 };
        let (least, greatest) = limits(ty);
        match ty {
            Bool => self.random.below(2).into(),
            F16 | F32 if !is_finite && self.chance(3) => {
                self.pick(&[f64::NAN, f64::NAN, f64::INFINITY, f64::NEG_INFINITY])
            }
            F16 if self.chance(4) => self.pick(&[65504.0, -65504.0, 0.5f64.powi(24), -0.0, 2048.0]),
            F32 if self.chance(4) => self.pick(&[f32::MAX, 1e-40, -0.0, 16_777_216.0, 3e9, -0.1]).into(),
            F16 | F32 => small / 2.0,
            _ => self.pick(&[small, small, small, least, least + 1.0, greatest, greatest - 1.0]),
        }
    }

    /// Without its type after it, if `is_bare`.
    fn literal(&mut self, ty: Type, is_bare: bool) -> Expr {
        let (value, suffix) = (self.value(ty, true), if is_bare { "" } else { ty.name() });
        let (text, value) = match ty {
            Bool => ((value == 1.0).to_string(), value),
            F16 if self.chance(8) => (format!("2049.0000001{suffix}"), 2050.0),
            F32 if self.chance(8) => (format!("16777217.00000000000001{suffix}"), 16_777_218.0),
            F16 | F32 => (format!("{value:?}{suffix}"), value),
            _ if value == limits(ty).1 && self.chance(2) => (format!("{ty}::MAX"), value),
            _ => (format!("{value}{suffix}"), value),
        };
        Expr { ty, kind: Kind::Literal(text, value) }
    }

    fn declare(&mut self, ty: Type, shape: Shape, is_mutable: bool) -> Name {
        self.names += 1;
        let scalars: Vec<_> =
            self.visible.iter().filter(|it| it.shape == Shape::Scalar).map(|it| it.name.spelling).collect();
        let spelling =
            if !scalars.is_empty() && self.depth > 0 && self.chance(6) { self.pick(&scalars) } else { self.names };
        let name = Name { id: self.names, spelling };
        self.visible.push(Visible { name, ty, shape, is_mutable });
        name
    }

    fn find(&mut self, test: impl Fn(&Visible) -> bool) -> Option<Visible> {
        let is_hidden =
            |nth: usize| self.visible[nth + 1..].iter().any(|it| it.name.spelling == self.visible[nth].name.spelling);
        let found: Vec<_> =
            (0..self.visible.len()).filter(|nth| !is_hidden(*nth)).map(|nth| self.visible[nth]).filter(test).collect();
        (!found.is_empty()).then(|| self.pick(&found))
    }

    fn scoped<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let (visible, exits) = (self.visible.len(), self.exits.clone());
        self.depth += 1;
        let made = make(self);
        self.depth -= 1;
        self.visible.truncate(visible);
        self.exits = exits;
        made
    }

    fn function(&mut self) -> Function {
        self.visible.clear();
        let param = |this: &mut Self| {
            let (ty, passing) =
                (this.pick(&Type::ALL), this.pick(&[Passing::Value, Passing::Value, Passing::Place, Passing::View]));
            (
                this.declare(
                    ty,
                    if passing == Passing::View { Shape::Slice } else { Shape::Scalar },
                    passing != Passing::Value,
                ),
                passing,
                ty,
            )
        };
        let (params, result) = ((0..3).map(|_| param(self)).collect(), self.pick(&Type::ALL));
        self.exits = Exits { loops: Vec::new(), result: Some(result) };
        Function { params, result, body: self.block(3, Some(result)) }
    }

    /// `first` and the `count - 1` integers after it.
    fn within(&mut self, ty: Type, first: f64, count: f64) -> Expr {
        if self.chance(3) {
            return number(ty, first + f64::from(self.random.below(count as u32)));
        }
        let offset = infix(U32, "%", self.expr(U32), number(U32, count));
        infix(ty, "+", Expr { ty, kind: Kind::Convert(Box::new(offset), false) }, number(ty, first))
    }

    /// One that is never empty.
    fn view(&mut self, ty: Type, is_written: bool) -> Option<View> {
        let is_vector = |it: &Visible| matches!(it.shape, Shape::Field | Shape::Slice | Shape::Array);
        let base = self.find(|it| is_vector(it) && it.ty == ty && (it.is_mutable || !is_written))?;
        let cut = (base.shape == Shape::Field && self.chance(3)).then(|| self.cut());
        Some(View { base: base.name, cut })
    }

    fn cut(&mut self) -> Box<(Option<Expr>, Option<Expr>, bool)> {
        let (start, end) = (
            (!self.chance(3)).then(|| self.within(U32, 0.0, 3.0)),
            (!self.chance(3)).then(|| self.within(U32, 3.0, 5.0)),
        );
        let end = end.or_else(|| start.is_none().then(|| number(U32, 4.0)));
        let is_inclusive = end.is_some() && self.chance(3);
        Box::new((start, end, is_inclusive))
    }

    fn place(&mut self, ty: Type, is_written: bool) -> Option<Place> {
        let holds = |it: &Visible| {
            if it.shape == Shape::Record { MEMBERS.contains(&ty) } else { it.shape == Shape::Scalar && it.ty == ty }
        };
        match self.find(|it| holds(it) && (it.is_mutable || !is_written)).filter(|_| !self.chance(3)) {
            Some(it) if it.shape == Shape::Record => {
                Some(Place::Member(it.name, MEMBERS.iter().position(|own| *own == ty)?))
            }
            Some(it) => Some(Place::Variable(it.name)),
            None => self.scoped(|this| {
                let view = this.view(ty, is_written)?;
                let index = match view.cut.is_some() || this.chance(3) {
                    true => number(U32, 0.0),
                    false => infix(U32, "%", this.expr(U32), Expr { ty: U32, kind: Kind::Length(view.base) }),
                };
                Some(Place::Element(view, Box::new(index)))
            }),
        }
    }

    /// The items, their type, and that of their positions.
    fn sequence(&mut self, item: Option<Type>, is_adapted: bool) -> Option<(Sequence, Type, Type)> {
        let ty = item.unwrap_or_else(|| self.pick(&Type::ALL));
        let (mut over, position) = if ty.is_integer() && !self.chance(3) {
            let (least, greatest) = limits(ty);
            let first = self.pick(&[0.0, least, greatest - 3.0]);
            if is_adapted && self.chance(6) {
                let over = Sequence::Range(self.within(ty, least, 2.0), self.within(ty, greatest - 1.0, 2.0), true);
                let over = if self.chance(2) { Sequence::Reversed(Box::new(over)) } else { over };
                return Some((Sequence::Stepped(Box::new(over), number(U32, (greatest - least + 1.0) / 4.0)), ty, ty));
            }
            (Sequence::Range(self.within(ty, first, 3.0), self.within(ty, first, 4.0), self.chance(2)), ty)
        } else {
            (Sequence::Elements(self.view(ty, false)?), U32)
        };
        while is_adapted && self.chance(2) {
            over = if self.chance(2) {
                Sequence::Reversed(Box::new(over))
            } else {
                Sequence::Stepped(Box::new(over), self.within(U32, 1.0, 3.0))
            };
        }
        Some((over, ty, position))
    }

    fn reduction(&mut self, ty: Type) -> Option<Kind> {
        let (other, integer) = (self.pick(&[F32, F16, F32, F16, I8, U32]), self.pick(&INTEGERS));
        let (name, term) = match (ty, self.random.below(3)) {
            (Bool, _) => (self.pick(&["any", "all"]), Bool),
            (F32, 0) => (self.pick(&["sum", "sum_squares"]), self.pick(&[F32, F16])),
            (U32 | I32, 0) if integer.is_signed() == ty.is_signed() => (self.pick(&["sum", "sum_squares"]), integer),
            (_, 1 | 2) if ty.is_integer() && self.chance(2) => (self.pick(&["argmin", "argmax"]), other),
            _ => (self.pick(&["min", "max"]), ty),
        };
        let (is_position, has_body) =
            (name.starts_with("arg"), !(name.starts_with("sum") && term.is_float()) && self.chance(2));
        let (over, item, position) =
            self.sequence(if has_body { is_position.then_some(ty) } else { Some(term) }, has_body && !is_position)?;
        self.exits = Exits::default();
        let body =
            has_body.then(|| self.scoped(|this| (this.declare(item, Shape::Scalar, false), this.block(1, Some(term)))));
        (!is_position || position == ty).then(|| Kind::Reduce(name, term, Loop { over: Box::new(over), body }))
    }

    fn call(&mut self, ty: Type) -> Option<Kind> {
        let number =
            self.functions.iter().rposition(|function| function.result == ty || self.depth < 4 && ty != Bool)?;
        let (params, result) = (self.functions[number].params.clone(), self.functions[number].result);
        let arguments = params.into_iter().map(|(_, passing, ty)| match passing {
            Passing::Value => Some(Argument::Value(self.operand(ty))),
            Passing::Place => self.place(ty, true).map(Argument::Place),
            Passing::View => self.view(ty, true).map(Argument::View),
        });
        Some(Kind::Convert(boxed(result, Kind::Call(number, arguments.collect::<Option<_>>()?)), false))
    }

    /// An expression whose place gives it its type.
    fn operand(&mut self, ty: Type) -> Expr {
        if self.chance(4) { self.literal(ty, true) } else { self.expr(ty) }
    }

    fn operator(&mut self, ty: Type) -> (&'static str, Expr) {
        let op = match ty {
            Bool => self.pick(&["&", "|", "^"]),
            F16 | F32 => self.pick(&["+", "-", "*", "/"]),
            _ => self.pick(&["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"]),
        };
        match op {
            "/" | "%" if ty.is_integer() => (op, infix(ty, "|", self.expr(ty), number(ty, 1.0))),
            "<<" | ">>" => (op, self.expr(ty)),
            _ => (op, self.operand(ty)),
        }
    }

    fn operation(&mut self, ty: Type) -> Option<Kind> {
        let (any, is_method) = (self.pick(&Type::ALL), self.chance(2));
        Some(match (self.random.below(16), ty) {
            (0..=2, Bool) => {
                let ops = if any == Bool { &["==", "!="][..] } else { &["==", "!=", "<", "<=", ">", ">="] };
                Kind::Infix(self.pick(ops), Box::new(self.expr(any)), Box::new(self.operand(any)))
            }
            (3 | 4, Bool) => Kind::Infix(self.pick(&["&&", "||"]), Box::new(self.expr(ty)), Box::new(self.expr(ty))),
            (0..=5, _) => {
                let (left, (op, right)) = (self.expr(ty), self.operator(ty));
                Kind::Infix(op, Box::new(left), Box::new(right))
            }
            (6, _) => {
                let op = if ty == Bool || ty.is_integer() && is_method { "!" } else { "-" };
                Kind::Prefix(
                    op,
                    Box::new(Some(self.expr(ty)).filter(|operand| !matches!(operand.kind, Kind::Literal(..)))?),
                )
            }
            (7 | 8, _) => Kind::Convert(Box::new(self.expr(any)), is_method),
            (9, Bool) => Kind::Builtin("is_nan", vec![self.expr(if is_method { F16 } else { F32 })], is_method),
            (9, U32) if any.is_integer() => {
                Kind::Builtin(self.pick(&["count_ones", "leading_zeros"]), vec![self.expr(any)], is_method)
            }
            (9, F16 | F32) => {
                let name = self.pick(&["floor", "ceil", "trunc", "round", "round_even", "sqrt"]);
                Kind::Builtin(name, vec![self.expr(ty)], is_method)
            }
            (9 | 10, _) if ty != Bool => {
                let (name, count) = self.pick(&[("abs", 1), ("min", 2), ("max", 2), ("max", 3), ("clamp", 3)]);
                Kind::Builtin(
                    name,
                    (0..count).map(|nth| if nth == 0 { self.expr(ty) } else { self.operand(ty) }).collect(),
                    is_method,
                )
            }
            (11, _) => Kind::If(Box::new(self.expr(Bool)), self.block(1, Some(ty)), self.block(1, Some(ty))),
            (12, _) => Kind::Block(self.block(2, Some(ty))),
            (13, _) => self.call(ty)?,
            _ => self.reduction(ty)?,
        })
    }

    fn expr(&mut self, ty: Type) -> Expr {
        let is_deeper = self.random.below(7) > self.depth;
        let kind = is_deeper.then(|| self.scoped(|this| this.operation(ty))).flatten();
        let kind =
            kind.or_else(|| (self.depth < 9 && !self.chance(5)).then(|| self.place(ty, false).map(Kind::Read))?);
        kind.map_or_else(|| self.literal(ty, false), |kind| Expr { ty, kind })
    }

    fn block(&mut self, most: u32, value: Option<Type>) -> Block {
        self.scoped(|this| {
            let count = if this.depth > 7 { 0 } else { most - this.random.below(most.min(3) + 1).min(most) / 2 };
            let stmts = (0..count).filter_map(|_| this.stmt()).flatten().collect();
            Block { stmts, value: value.map(|ty| Box::new(this.expr(ty))) }
        })
    }

    fn binding(&mut self, ty: Type) -> Option<Stmt> {
        let is_mutable = self.chance(2);
        let (shape, ty, bound) = match self.random.below(9) {
            0 => (Shape::Array, ty, Bound::Array((0..ARRAY_LENGTH).map(|_| self.expr(ty)).collect())),
            1 => {
                let first = self.random.below(4) as usize;
                let order = (0..MEMBERS.len()).map(|nth| (first + nth) % MEMBERS.len());
                (
                    Shape::Record,
                    U32,
                    Bound::Record(order.map(|number| (number, self.operand(MEMBERS[number]))).collect()),
                )
            }
            2 => self
                .find(|it| matches!(it.shape, Shape::Array | Shape::Record))
                .map(|it| (it.shape, it.ty, Bound::Copy(it.name)))?,
            3 => {
                let view =
                    View { base: self.find(|it| it.shape == Shape::Field && it.ty == ty)?.name, cut: Some(self.cut()) };
                return Some(Stmt::Let(self.declare(ty, Shape::Slice, true), false, Bound::Slice(view)));
            }
            4 => {
                let place = self.place(ty, true)?;
                return Some(Stmt::Let(self.declare(ty, Shape::Scalar, true), false, Bound::Alias(place)));
            }
            _ => (Shape::Scalar, ty, Bound::Value(self.expr(ty))),
        };
        Some(Stmt::Let(self.declare(ty, shape, is_mutable), is_mutable, bound))
    }

    /// A `while` or a `loop`, after the counter that ends it.
    fn repetition(&mut self) -> Vec<Stmt> {
        self.names += 1;
        let (label, counter) = (self.names, Name { id: self.names, spelling: self.names });
        let is_going =
            |op| infix(Bool, op, Expr { ty: U32, kind: Kind::Read(Place::Variable(counter)) }, number(U32, 3.0));
        let (test, mut body) = self.scoped(|this| {
            let loops = std::mem::take(&mut this.exits.loops);
            let test = this.chance(2).then(|| infix(Bool, "&&", is_going("<"), this.expr(Bool)));
            this.exits.loops = [loops, vec![label]].concat();
            (test, this.block(3, None))
        });
        body.stmts.insert(0, Stmt::Assign(Place::Variable(counter), "+", number(U32, 1.0)));
        let stop = Block { stmts: vec![Stmt::Jump("break", label, false)], value: None };
        body.stmts.splice(..0, test.is_none().then(|| Stmt::If(is_going(">="), stop, Block::default())));
        vec![Stmt::Let(counter, true, Bound::Value(number(U32, 0.0))), Stmt::While(label, test, body)]
    }

    fn jump(&mut self) -> Option<Stmt> {
        let loops = self.exits.loops.clone();
        let jump = match self.exits.result.filter(|_| loops.is_empty() || self.chance(3)) {
            Some(ty) => Stmt::Return(self.operand(ty)),
            None => {
                let label = loops.first().map(|_| self.pick(&loops))?;
                Stmt::Jump(self.pick(&["break", "continue"]), label, loops.last() != Some(&label) || self.chance(2))
            }
        };
        // A condition that is constant would make the code around it end there, and so change its type.
        let input = self.find(|it| matches!(it.shape, Shape::Field | Shape::Slice) && it.ty != Bool)?;
        let element = Place::Element(View { base: input.name, cut: None }, Box::new(number(U32, 0.0)));
        let test = infix(Bool, "<", Expr { ty: input.ty, kind: Kind::Read(element) }, self.operand(input.ty));
        Some(Stmt::If(test, Block { stmts: vec![jump], value: None }, self.block(1, None)))
    }

    fn stmt(&mut self) -> Option<Vec<Stmt>> {
        let ty = self.find(|it| it.shape == Shape::Scalar).filter(|_| self.chance(2)).map(|it| it.ty);
        let ty = ty.unwrap_or_else(|| self.pick(&Type::ALL));
        Some(vec![match self.random.below(if self.depth > 4 { 12 } else { 17 }) {
            0..=2 => self.binding(ty)?,
            3 | 4 => Stmt::Assign(self.place(ty, true)?, "", self.operand(ty)),
            5 | 6 => {
                let (place, (op, value)) = (self.place(ty, true)?, self.operator(ty));
                Stmt::Assign(place, op, value)
            }
            7 | 8 => Stmt::Print(self.expr(ty)),
            9 => Stmt::Swap(self.place(ty, true)?, self.place(ty, true)?),
            10 => self.jump()?,
            11 => {
                let to = self.find(|it| matches!(it.shape, Shape::Array | Shape::Record) && it.is_mutable)?;
                Stmt::Copy(to.name, self.find(|it| (it.shape, it.ty) == (to.shape, to.ty))?.name)
            }
            12 | 13 => Stmt::If(self.expr(Bool), self.block(2, None), self.block(1, None)),
            14 => return Some(self.repetition()),
            _ => {
                let (over, item, _) = self.sequence(None, true)?;
                self.scoped(|this| {
                    let name = this.declare(item, Shape::Scalar, false);
                    this.exits.loops.push(name.id);
                    let mut body = this.block(2, None);
                    body.stmts.insert(0, Stmt::Print(Expr { ty: item, kind: Kind::Read(Place::Variable(name)) }));
                    Stmt::For(name.id, Loop { over: Box::new(over), body: Some((name, body)) })
                })
            }
        }])
    }
}
