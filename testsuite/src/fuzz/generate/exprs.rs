//! Random expressions of a given type.
//!
//! In a form, `$` is any operand of that type, `@` an element, `#` a value that no loop changes, `~` a literal that is
//! not zero, `?` a condition, and `T` the type.

use codelet_ir::types::Type;

use super::places::Use;
use super::{Feature, Generator, Kind, Rule, Variable};
use crate::fuzz::tree::{Node, Sort};

type Forms = &'static [&'static str];

const ARITHMETIC: Forms =
    &["$ + $", "$ + $", "$ - $", "$ * $", "$ * #", "$ + #", "min($, $)", "max($, $)", "-$", "abs($)"];
/// The shapes that the accumulators and the three-operand instructions serve.
const FLOAT_IDIOMS: Forms = &[
    "# * $ + $",
    "$ + # * $",
    "$ - # * $",
    "# * $ + # * $",
    "# * @ - # * @",
    "$ + $ * $",
    "clamp($, #, #)",
    "clamp($, $, $)",
    "abs($) + abs($)",
    "max(abs($), abs($))",
];
const FLOAT_FUNCTIONS: Forms = &[
    "sqrt($)",
    "rsqrt($)",
    "exp($)",
    "exp2($)",
    "ln($)",
    "log2($)",
    "tanh($)",
    "sigmoid($)",
    "floor($)",
    "ceil($)",
    "trunc($)",
    "round($)",
    "round_even($)",
];
const PRELUDE: Forms = &[
    "sin($)",
    "cos($)",
    "tan($)",
    "atan($)",
    "atan2($, $)",
    "pow($, $)",
    "powi($, 3)",
    "powi($, i32($) % 9)",
    "erf($)",
    "ln_1p($)",
    "exp_m1($)",
    "signum($)",
    "T(is_finite($))",
    "T(is_infinite($))",
    "$ % $",
    "T(f32::from_bf16_bits(to_bf16_bits($)))",
];
const FLOAT_DIVISION: Forms = &["$ / $", "$ / #", "1.0 / $", "$ / ~", "$ / $", "$ / #", "1.0 / $", "$ % ~"];
const FLOAT_DRAWS: Forms =
    &["normal<T>()", "uniform<T>()", "uniform_centred<T>()", "uniform<T>(#, #)", "normal<T>() * # + #"];
const INTEGER_IDIOMS: Forms = &["$ & $", "$ | $", "$ ^ $", "$ & ~", "$ >> 1", "$ << 2", "$ * ~", "clamp($, #, #)"];
const INTEGER_BITS: Forms = &[
    "$ << $",
    "$ >> $",
    "$ << ~",
    "$ >> ~",
    "$ >> 8",
    "$ << 16",
    "$ >> 16",
    "$ >> 31",
    "!$",
    "$ & !$",
    "!($ ^ $)",
    "$ | ~",
    "T(count_ones($))",
    "T(leading_zeros($))",
];
const INTEGER_DIVISION: Forms =
    &["$ / ~", "$ % ~", "$ / ~", "$ % ~", "$ / ($ | 1)", "$ % ($ | 1)", "$ / (# | 1)", "$ % max(#, 1)"];
const INTEGER_DRAWS: Forms = &[
    "random_bits<T>()",
    "random_int<T>(1..100)",
    "random_int<T>(min(#, 5)..=max(#, 5))",
    "random_int<T>(T::MIN..=T::MAX)",
];
const LOGIC: Forms = &["$ && $", "$ || $", "!$", "$ & $", "$ | $", "$ ^ $"];
const SELECTS: Forms = &["if ? { $ } else { $ }", "if ? { @ } else { # }", "if likely(?) { $ } else { $ }"];
/// Values that come by way of a tuple, a variable that is assigned later, or a `break`.
const DETOURS: Forms = &[
    "($, $).1",
    "(if ? { ($, 1u8) } else { ($, 2) }).0",
    "{ let (first, (_, second)) = if ? { ($, (0.5, $)) } else { (#, (2, @)) }; if first == second { first } else { second } }",
    "{ let (mut first, mut second) = ($, $); if ? { (first, second) = (second, first); } first }",
    "{ let later; if ? { later = $; } else { later = $; } later }",
    "loop { if ? { break $; } break $; }",
];

const FLOATS: Forms = &["0.0", "1.0", "2.0", "0.5", "-1.0", "-0.0", "3.0", "0.1", "-2.5", "255.0", "1e-4", "60000.0"];
const INTEGERS: [i64; 27] = [
    0, 1, 1, 2, 2, 3, 4, 5, 6, 7, 8, 10, 15, 16, 31, 32, 100, 127, 255, 256, 1000, 4095, 4096, 32_767, 32_768, 65_535,
    65_536,
];

impl Generator {
    pub(super) fn operand(&mut self, ty: Type) -> Node {
        self.expr(ty, self.depth)
    }

    pub(super) fn condition(&mut self) -> Node {
        let depth = self.dice.between(1, self.depth.min(2));
        self.comparison(depth).filter(|_| self.dice.chance(80)).unwrap_or_else(|| self.expr(Type::Bool, depth))
    }

    /// Simplifications and sharing need a value that comes twice, which chance alone seldom gives.
    pub(super) fn expr(&mut self, ty: Type, depth: u32) -> Node {
        let echoes: Vec<&Node> = self.scope.echoes.iter().filter(|echo| echo.sort == Sort::Expr(ty)).collect();
        if let Some(echo) = self.dice.recent(&echoes).filter(|_| self.dice.chance(15)) {
            return echo.clone();
        }
        let node = self.fresh_expr(ty, depth);
        if node.all().len() < 8 && !node.to_string().contains("parallel") {
            self.scope.echoes.push(node.clone());
        }
        node
    }

    fn fresh_expr(&mut self, ty: Type, depth: u32) -> Node {
        if depth == 0 || self.dice.chance(12) {
            return self.leaf(ty);
        }
        let (mixes, selects) = (if self.types.len() > 1 { 22 } else { 1 }, self.with(Feature::Selects, 18));
        let rules: [(u32, Rule<(Type, u32)>); 9] = [
            (60, |this, (ty, depth)| this.operation(ty, depth)),
            (mixes, |this, (ty, depth)| this.conversion(ty, depth)),
            (if ty == Type::Bool { 90 } else { 0 }, |this, (_, depth)| this.comparison(depth)),
            (selects, |this, (ty, depth)| Some(this.one_of(SELECTS, ty, depth))),
            (self.with(Feature::Detours, 18), |this, (ty, depth)| Some(this.one_of(DETOURS, ty, depth))),
            (self.with(Feature::Bits, 8), |this, (ty, depth)| this.bit_cast(ty, depth)),
            (self.with(Feature::Reductions, 3), |this, (ty, _)| this.reduction(ty)),
            (self.with(Feature::Calls, 10), |this, (ty, depth)| this.call(ty, depth)),
            (self.with(Feature::Calls, 8), |this, (ty, depth)| this.generic_call(ty, depth)),
        ];
        self.apply(&rules, (ty, depth)).unwrap_or_else(|| self.leaf(ty))
    }

    fn operation(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let (draws, division) = (self.with(Feature::Draws, 25), self.with(Feature::Division, 25));
        let kinds: &[(u32, Forms)] = match ty {
            Type::Bool => &[(30, LOGIC), (draws, &["bernoulli(0.3)"])],
            Type::F16 | Type::F32 => &[
                (40, ARITHMETIC),
                (25, FLOAT_IDIOMS),
                (self.with(Feature::Transcendentals, 30), FLOAT_FUNCTIONS),
                (self.with(Feature::Transcendentals, 15), PRELUDE),
                (self.with(Feature::Bits, 3), &["copysign($, $)"]),
                (division, FLOAT_DIVISION),
                (draws, FLOAT_DRAWS),
            ],
            _ => &[
                (40, ARITHMETIC),
                (20, INTEGER_IDIOMS),
                (self.with(Feature::Bits, 40), INTEGER_BITS),
                (division, INTEGER_DIVISION),
                (draws, INTEGER_DRAWS),
            ],
        };
        let forms = self.dice.weighted(kinds);
        Some(self.one_of(forms, ty, depth))
    }

    fn one_of(&mut self, forms: Forms, ty: Type, depth: u32) -> Node {
        let form = self.dice.pick(forms);
        let operands = form.chars().filter_map(|mark| match mark {
            '$' => Some(self.expr(ty, depth - 1)),
            '@' => Some(self.load(ty).unwrap_or_else(|| self.leaf(ty))),
            '#' => Some(self.steady(ty)),
            '~' => Some(self.literal(ty, true)),
            '?' => Some(self.expr(Type::Bool, depth.max(2) - 1)),
            _ => None,
        });
        let template = form.replace(['@', '#', '~', '?'], "$").replace('T', ty.name());
        Node::expr(ty, template, operands)
    }

    fn conversion(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let from = if self.dice.chance(90) { self.any_type() } else { self.dice.pick(&Type::ALL) };
        let depth = depth - u32::from(self.dice.chance(60));
        (from != ty && ty != Type::Bool).then(|| Node::expr(ty, format!("{ty}($)"), [self.expr(from, depth)]))
    }

    fn bit_cast(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let from = self.dice.pick(&Type::ALL[1..]);
        let fits = from != ty && from.size() == ty.size() && ty != Type::Bool;
        fits.then(|| Node::expr(ty, format!("bitcast<{ty}>($)"), [self.expr(from, depth - 1)]))
    }

    fn comparison(&mut self, depth: u32) -> Option<Node> {
        let ty = if self.dice.chance(85) { self.any_type() } else { Type::U32 };
        let relations: Forms =
            if ty == Type::Bool { &["==", "!="] } else { &["<", "<=", ">", ">=", "<", ">", "==", "!="] };
        let left = self.expr(ty, depth - 1);
        if ty != Type::Bool && self.sometimes(Feature::Draws, 20) {
            return Some(Node::expr(Type::Bool, "bernoulli($)", [left]));
        }
        if ty.is_float() && self.dice.chance(4) {
            return Some(Node::expr(Type::Bool, "is_nan($)", [left]));
        }
        let right = if self.dice.chance(50) { self.steady(ty) } else { self.expr(ty, depth - 1) };
        Some(Node::expr(Type::Bool, format!("$ {} $", self.dice.pick(relations)), [left, right]))
    }

    pub(super) fn leaf(&mut self, ty: Type) -> Node {
        let rules: [(u32, Rule<Type>); 4] = [
            (if self.scope.loops > 0 { 60 } else { 10 }, Generator::load),
            (45, |this, ty| this.variable(ty, false).map(|name| Node::expr(ty, name, []))),
            (if ty.is_integer() { 8 } else { 1 }, Generator::count),
            (12, |this, ty| Some(this.steady(ty))),
        ];
        self.apply(&rules, ty).unwrap_or_else(|| self.literal(ty, false))
    }

    fn load(&mut self, ty: Type) -> Option<Node> {
        self.place(ty, Use::Read).map(|place| Node { sort: Sort::Expr(ty), ..place })
    }

    pub(super) fn variable(&mut self, ty: Type, is_assigned: bool) -> Option<String> {
        let suits = |variable: &&Variable| variable.ty == ty && (variable.is_mutable || !is_assigned);
        let known: Vec<&Variable> = self.scope.variables.iter().filter(suits).collect();
        self.dice.recent(&known).map(|variable| variable.name.clone())
    }

    /// An index, a length or the worker's number, as a value.
    fn count(&mut self, ty: Type) -> Option<Node> {
        let text = match self.dice.below(10) {
            0 if matches!(self.kind, Kind::Shared { .. }) => "worker_id()".into(),
            1 => self.scope.n.clone(),
            _ => self.dice.recent(&self.scope.indices)?.text,
        };
        (ty != Type::Bool).then(|| Node::expr(ty, format!("{ty}({text})"), []))
    }

    pub(super) fn steady(&mut self, ty: Type) -> Node {
        if self.scope.is_helper || self.dice.chance(40) {
            self.literal(ty, false)
        } else {
            Node::expr(ty, self.member(ty), [])
        }
    }

    pub(super) fn literal(&mut self, ty: Type, is_divisor: bool) -> Node {
        let text = match ty {
            Type::Bool => self.dice.chance(50).to_string(),
            _ if ty.is_float() && self.dice.chance(5) => {
                format!("{ty}::{}", self.dice.pick(&["MAX", "MIN", "MIN_POSITIVE", "INFINITY", "NEG_INFINITY", "NAN"]))
            }
            _ if ty.is_float() => format!("{}{ty}", self.dice.pick(FLOATS)),
            _ => {
                let bits = match self.dice.below(20) {
                    0..3 => self.dice.word() >> self.dice.below(32),
                    3 => 1 << self.dice.below(ty.bits()),
                    4 => ty.limits().1 as u32,
                    5..8 => -self.dice.pick(&INTEGERS) as u32,
                    _ => self.dice.pick(&INTEGERS) as u32,
                };
                match ty.integer(bits) {
                    0 => format!("{}{ty}", if is_divisor { 3 } else { 0 }),
                    least if least == ty.limits().0 => format!("{ty}::MIN"),
                    number => format!("{number}{ty}"),
                }
            }
        };
        Node::expr(ty, text, [])
    }
}
