//! Writes a random program that is well typed, ends, and keeps inside its fields.
//!
//! Each program has a few types and a few features of its own. One that had everything would never vectorise, and
//! would hide one fault behind another. Fields are declared when the body first wants them.

mod calls;
mod exprs;
mod fields;
mod groups;
mod guards;
mod idioms;
mod loops;
mod phases;
mod places;
mod products;
mod stmts;

use codelet_ir::target::Target;
use codelet_ir::types::Type;

use super::dice::Dice;
use super::forms::{FILE, KERNEL};
use super::input::{Length, Side, Sizes};
use super::tree::{Node, Sort};

/// What to write.
#[derive(Clone, Copy, Debug, Default)]
pub struct Brief {
    /// 10 to 40 statements, with a nest three deep.
    pub is_large: bool,
    /// Built around a loop that the middle end looks for, or a near miss of one.
    pub has_idiom: bool,
    /// Fit to be respelt: with no draws, whose order follows the spelling, and no slices that alias a field.
    pub is_respellable: bool,
    /// With functions to put in other files.
    pub has_helpers: bool,
    /// With barriers, tile reductions and products.
    pub has_phases: bool,
}

pub struct Generated {
    /// Of the form `forms::FILE`.
    pub tree: Node,
    pub sizes: Sizes,
    pub target: Target,
    /// The type that it uses most surely.
    pub ty: Type,
}

#[derive(Clone, Copy, PartialEq)]
enum Feature {
    /// Arrays are mostly interleaved, well aligned and apart.
    Banks,
    Bits,
    Branches,
    Calls,
    Checks,
    Detours,
    Division,
    Draws,
    Gathers,
    Groups,
    Guards,
    Idioms,
    Jumps,
    Layouts,
    Locals,
    Matrices,
    Nests,
    Offsets,
    Phases,
    Ranges,
    Records,
    Reductions,
    Rows,
    Selects,
    Slices,
    Strides,
    Tables,
    Transcendentals,
    Variables,
    Whiles,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Vertex,
    Function,
    /// The workers divide this side by `parallel for`, or else by `worker_id()`.
    Shared {
        side: Side,
        is_by_hand: bool,
    },
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    is_mutable: bool,
}

/// An expression that is below its bound.
#[derive(Clone)]
struct Index {
    text: String,
    bound: Bound,
}

#[derive(Clone, PartialEq)]
enum Bound {
    Side(Side),
    Constant(u32),
    /// The length of the row with this index.
    Row(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Element {
    Scalar(Type),
    /// The program's one kind of record.
    Record,
}

/// A field, a local array, a table or a slice.
#[derive(Clone)]
struct Array {
    name: String,
    element: Element,
    /// Of each row, if it has rows.
    length: Length,
    has_rows: bool,
    /// Whether its `.len`, or that of a row, can be asked.
    has_len: bool,
    is_readable: bool,
    is_writable: bool,
    /// Whether each worker must keep to its own elements.
    is_divided: bool,
}

#[derive(Clone, Default)]
struct Scope {
    variables: Vec<Variable>,
    indices: Vec<Index>,
    arrays: Vec<Array>,
    /// Small expressions that have been written, so that they can come again.
    echoes: Vec<Node>,
    /// The `break`, `continue` and `return` statements that may stand here.
    jumps: Vec<String>,
    /// The index of the loop that the workers share.
    owner: Option<String>,
    /// While stores to neighbouring elements are written: how many there are.
    group: Option<u32>,
    loops: u32,
    long_loops: u32,
    /// In a helper function, which sees no fields.
    is_helper: bool,
    /// The long size, as a `u32` expression.
    n: String,
}

struct Generator {
    dice: Dice,
    target: Target,
    kind: Kind,
    /// One bit for each `Feature`.
    features: u32,
    types: Vec<Type>,
    is_large: bool,
    /// How deep expressions go.
    depth: u32,
    /// Statements that may still be added.
    budget: u32,
    /// The loops in the deepest nest so far.
    deepest: u32,
    /// Of the members of the record; the last is an array of two.
    record: Vec<Type>,
    items: Vec<Node>,
    fields: Vec<Node>,
    /// What products require.
    promises: Vec<Node>,
    members: Vec<Variable>,
    arrays: Vec<Array>,
    sizes: Sizes,
    scope: Scope,
    names: u32,
}

/// One way to write something, which gives `None` where the scope lacks what it needs.
type Rule<A> = fn(&mut Generator, A) -> Option<Node>;

pub fn generate(dice: &mut Dice, brief: Brief) -> Generated {
    // Most faults show in a small program, and a large one takes as long as twenty of those.
    let most = if brief.has_idiom || brief.has_phases { 70 } else { dice.weighted(&[(66, 12), (28, 20), (6, 42)]) };
    let least = if brief.has_idiom || brief.has_phases { 0 } else { most / 3 };
    loop {
        let mut generator = Generator::new(Dice(u64::from(dice.word()) << 32 | u64::from(dice.word())), brief);
        let tree = generator.program();
        let nodes = tree.all();
        let statements = nodes.iter().filter(|node| node.sort == Sort::Statement && !node.is_list()).count();
        let fits = if brief.is_large {
            (10..=40).contains(&statements) && generator.deepest >= loops::DEEPEST
        } else {
            (least..=most).contains(&(statements + nodes.iter().filter(|node| node.ty().is_some()).count()))
        };
        if fits {
            return Generated { tree, sizes: generator.sizes, target: generator.target, ty: generator.types[0] };
        }
    }
}

impl Feature {
    fn bit(self, is_set: bool) -> u32 {
        u32::from(is_set) << self as u32
    }
}

fn choose_features(dice: &mut Dice, brief: Brief) -> u32 {
    use Feature::*;
    let richness = if brief.has_idiom { dice.pick(&[0, 3, 8]) } else { dice.pick(&[3, 5, 8, 12, 18, 30]) };
    let chance = |bit| richness + if bit == Matrices as u32 { 8 } else { 0 };
    let mut features: u32 = (0..=Whiles as u32).map(|bit| u32::from(dice.chance(chance(bit))) << bit).sum();
    features &= !Idioms.bit(true) & !Banks.bit(true) & !Phases.bit(true);
    features |= Phases.bit(brief.has_phases) | Variables.bit(brief.has_phases && dice.chance(60));
    features |= Idioms.bit(brief.has_idiom) | Nests.bit(brief.is_large) | Calls.bit(brief.has_helpers);
    if brief.is_respellable || brief.is_large {
        features |=
            [Branches, Jumps, Matrices, Selects, Variables].map(|each| each.bit(dice.chance(30))).iter().sum::<u32>();
    }
    features & !Draws.bit(brief.is_respellable) & !Slices.bit(brief.is_respellable)
}

impl Generator {
    fn new(mut dice: Dice, brief: Brief) -> Generator {
        use Type::*;
        let features = choose_features(&mut dice, brief);
        let weights = [(8, F32), (8, F16), (4, U32), (3, I32), (2, U16), (2, I16), (2, U8), (2, I8), (1, Bool)];
        let types: Vec<Type> = (0..dice.pick(&[1, 1, 2, 2, 2, 3, 4])).map(|_| dice.weighted(&weights)).collect();
        let side = if dice.chance(25) { Side::Short } else { Side::Long };
        let shared = Kind::Shared { side, is_by_hand: dice.chance(15) };
        Generator {
            target: dice.weighted(&[(3, Target::Ipu2), (1, Target::Ipu1), (1, Target::Ipu21)]),
            kind: match brief.has_phases {
                true => shared,
                false => dice.weighted(&[
                    (6, Kind::Vertex),
                    (if brief.has_idiom { 0 } else { 3 }, shared),
                    (1, Kind::Function),
                ]),
            },
            features,
            is_large: brief.is_large,
            depth: if brief.is_large || brief.has_idiom {
                dice.pick(&[1, 1, 1, 2])
            } else {
                dice.pick(&[1, 1, 1, 1, 2, 2, 2, 3])
            },
            budget: if brief.is_large { dice.between(8, 32) } else { dice.pick(&[2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 8]) },
            deepest: 0,
            record: (0..dice.between(2, 4)).map(|_| dice.pick(&types)).collect(),
            types,
            items: Vec::new(),
            fields: Vec::new(),
            promises: Vec::new(),
            members: Vec::new(),
            arrays: Vec::new(),
            sizes: Sizes { is_ragged: dice.chance(60), most: 60_000, step: 1, short_step: 1, ..Sizes::default() },
            scope: Scope::default(),
            names: 0,
            dice,
        }
    }

    fn has(&self, feature: Feature) -> bool {
        self.features >> feature as u32 & 1 == 1
    }

    /// The weight of a rule that belongs to a feature.
    fn with(&self, feature: Feature, weight: u32) -> u32 {
        if self.has(feature) { weight } else { 0 }
    }

    fn sometimes(&mut self, feature: Feature, percent: u32) -> bool {
        self.dice.chance(self.with(feature, percent))
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        let name = format!("{prefix}{}", self.names);
        if Type::from_name(&name).is_some() { self.name(prefix) } else { name }
    }

    fn any_type(&mut self) -> Type {
        self.dice.pick(&self.types)
    }

    /// Applies one of the rules, if a few tries find one that can be.
    fn apply<A: Copy>(&mut self, rules: &[(u32, Rule<A>)], argument: A) -> Option<Node> {
        (0..6).find_map(|_| self.dice.weighted(rules)(self, argument))
    }

    /// Forgets whatever `write` declares.
    fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = write(self);
        self.scope = outer;
        result
    }

    fn program(&mut self) -> Node {
        let mut requires = self.declare_sizes();
        if self.has(Feature::Records) {
            self.declare_record();
        }
        let result = (self.kind == Kind::Function && self.dice.chance(50)).then(|| self.any_type());
        let body = self.body(result);
        requires.extend([self.apart(), self.short_multiple()].into_iter().flatten());
        requires.append(&mut self.promises);
        let is_called = self.sometimes(Feature::Phases, 12);
        let (keyword, clauses, export) = match self.kind {
            Kind::Function => ("fn", self.convention(), format!("export {KERNEL};\n")),
            _ if is_called => ("supervisor fn", Node::optional(""), format!("export {KERNEL};\n")),
            _ if self.has(Feature::Phases) => ("supervisor vertex", Node::optional(""), String::new()),
            _ => ("vertex", Node::optional(""), String::new()),
        };
        let result = result.map_or(String::new(), |ty| format!(" -> {ty}"));
        let [items, fields, requires] =
            [self.items.clone(), self.fields.clone(), requires].map(|nodes| Node::list(Sort::Optional, nodes));
        let template = format!("{keyword} {KERNEL}($){result}$$ {{\n$}}\n");
        let kernel = Node::new(Sort::Fixed, template, [fields, requires, clauses, body]);
        Node::new(Sort::Fixed, FILE, [items, kernel, Node::fixed(export)])
    }
}
