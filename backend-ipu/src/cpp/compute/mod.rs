//! Prints a kernel as the body of `compute`, for the targets that cannot run the assembly.
//!
//! In:  the Loop IR as the front end wrote it, so that the C++ has the shape of the source.
//! Out: C++11 that gives the tile's bits, on Poplar's field API and the small library of `support`.

mod expr;
mod support;

pub use support::support;

use crate::comment::comment_text;
use codelet_ir::arguments::WORKERS;
use codelet_ir::loops::build::{Builder, count};
use codelet_ir::loops::turns::{Turns, take_turns};
use codelet_ir::loops::{Array, DrawKind, Expr, ExprKind, For, Kernel, Label, LocalId, Stmt, StmtKind, Var};
use codelet_ir::loops::{Block, Product, Range, lockstep, reduce, walk};
use codelet_ir::signature::Kind;
use codelet_ir::types::Type;
use expr::{Names, type_name, wrapped};
use std::collections::{BTreeMap, BTreeSet};

/// The member function, for a kernel that has a body.
pub fn define(kernel: &Kernel) -> String {
    let mut kernel = kernel.clone();
    lockstep::expand_lockstep(&mut kernel);
    Builder::replace(&mut kernel, |builder, stmt| match &stmt.kind {
        StmtKind::Reduce(fold) => Some(reduce::reduce_loop(builder, fold)),
        _ => None,
    });
    let mut worker = if kernel.signature.kind == Kind::MultiVertex { "worker" } else { "0u" }.to_owned();
    let mut counters = None;
    if kernel.signature.kind.is_supervised() {
        let var = kernel.new_var("worker", Type::U32);
        take_turns(&mut kernel, var, &InTurn(var));
        counters = Some(["i", "j", "x"].map(|name| kernel.new_var(name, Type::U32)));
        worker = Names { kernel: &kernel, worker: "" }.var(var);
    }
    let (body, is_shared) = (kernel.body.as_deref().unwrap_or_default(), kernel.signature.kind == Kind::MultiVertex);
    let mut printer = Printer {
        names: Names { kernel: &kernel, worker: &worker },
        counters,
        text: String::new(),
        depth: 1,
        declared: BTreeSet::new(),
        exits: Exits::default(),
        jumped_to: BTreeSet::new(),
    };
    printer.nested(if is_shared { "bool compute(unsigned worker_id)" } else { "bool compute()" }, |printer| {
        printer.line(&format!("namespace cl = ::{};", support::NAMESPACE));
        if is_shared {
            let workers = "for (unsigned worker : cl::workers(worker_id, ::poplar::MultiVertex::numWorkers()))";
            printer.nested(workers, |printer| printer.whole(body));
        } else {
            printer.whole(body);
        }
        printer.line("return true;");
    });
    printer.text
}

/// Runs every phase for each worker, whose number is the loop's index.
struct InTurn(Var);

impl Turns for InTurn {
    fn can_run_once(&self, _: &Kernel, stmt: &Stmt) -> bool {
        stmt.blocks().is_empty()
    }

    fn each_worker(&self, builder: &mut Builder, body: Block, _: bool) -> Stmt {
        let range = Range { index: self.0, start: count(0), end: count(WORKERS), grain: None, is_promised: false };
        builder.stmt(StmtKind::For(For { range, lockstep: 1, body }))
    }
}

/// The scopes that `break` and `continue` would leave.
#[derive(Clone, Copy, Default)]
struct Exits {
    after_loop: Option<Label>,
    after_trip: Option<Label>,
}

struct Printer<'k> {
    names: Names<'k>,
    /// The indices of a product's loops.
    counters: Option<[Var; 3]>,
    text: String,
    depth: usize,
    declared: BTreeSet<Var>,
    exits: Exits,
    jumped_to: BTreeSet<Label>,
}

/// The variables that a statement's own expressions read, and those that it sets, but for the index of a loop.
fn own_variables(stmt: &Stmt) -> BTreeSet<Var> {
    let mut vars = BTreeSet::new();
    if !matches!(stmt.kind, StmtKind::For(_)) {
        vars.extend(stmt.assigned());
    }
    for expr in stmt.exprs() {
        expr.walk(&mut |part| {
            if let ExprKind::Var(var) = part.kind {
                vars.insert(var);
            }
        });
    }
    vars
}

/// For each variable that needs declaring in `stmt` or outside it, whether `stmt` uses it in more than one inner block.
fn variables(stmt: &Stmt) -> BTreeMap<Var, bool> {
    let mut vars: BTreeMap<Var, bool> = own_variables(stmt).into_iter().map(|var| (var, true)).collect();
    for block in stmt.blocks() {
        let mut inner = BTreeSet::new();
        walk(block, &mut |stmt| inner.append(&mut own_variables(stmt)));
        inner.into_iter().for_each(|var| _ = vars.entry(var).and_modify(|is_spread| *is_spread = true).or_default());
    }
    let mut indices = BTreeSet::new();
    walk(std::slice::from_ref(stmt), &mut |stmt| match &stmt.kind {
        StmtKind::For(each) => _ = indices.insert(each.range.index),
        _ => stmt.assigned().iter().for_each(|var| _ = indices.remove(var)),
    });
    vars.retain(|var, _| !indices.contains(var));
    vars
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.depth));
    }

    fn nested(&mut self, head: &str, inside: impl FnOnce(&mut Self)) {
        self.line(format!("{head} {{").trim_start());
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.line("}");
    }

    fn whole(&mut self, body: &[Stmt]) {
        for (id, local) in (0..).map(LocalId).zip(&self.names.kernel.locals) {
            let name = self.names.array(Array::Local(id));
            self.line(&format!("{} {name}[{}] = {{}};", type_name(local.ty), local.len.max(1)));
        }
        self.block(body);
    }

    /// A variable is declared in the innermost block that holds all its uses, since it is assigned before it is read.
    fn block(&mut self, block: &[Stmt]) {
        let (outer, used): (_, Vec<_>) = (self.declared.clone(), block.iter().map(variables).collect());
        let last_use: BTreeMap<Var, usize> =
            used.iter().enumerate().flat_map(|(position, vars)| vars.keys().map(move |&var| (var, position))).collect();
        for (position, (stmt, vars)) in block.iter().zip(&used).enumerate() {
            let mut declaration = String::new();
            for (&var, &is_spread) in vars {
                if (is_spread || last_use[&var] > position) && self.declared.insert(var) {
                    let ty = type_name(self.names.kernel.var_type(var));
                    match &stmt.kind {
                        StmtKind::Assign(own, _) if *own == var => declaration = format!("{ty} "),
                        _ => self.line(&format!("{ty} {}{{}};", self.names.var(var))),
                    }
                }
            }
            self.stmt(stmt, &declaration);
        }
        self.declared = outer;
    }

    /// `declaration` is the type, if an assignment declares its variable.
    fn stmt(&mut self, stmt: &Stmt, declaration: &str) {
        let names = &self.names;
        match &stmt.kind {
            StmtKind::Assign(var, value) => {
                self.line(&format!("{declaration}{} = {};", names.var(*var), names.expr(value)))
            }
            StmtKind::Store(place, value) => {
                let value =
                    if matches!(place.array, Array::Local(_)) { names.expr(value) } else { names.scalar(value) };
                self.line(&format!("{} = {value};", names.place(place)));
            }
            StmtKind::If { condition, then, otherwise, .. } => {
                self.nested(&format!("if ({})", names.expr(condition)), |this| this.block(then));
                if !otherwise.is_empty() {
                    self.nested("else", |this| this.block(otherwise));
                }
            }
            StmtKind::For(_) | StmtKind::Loop(_) => self.repeat(stmt, None),
            StmtKind::Scope(label, body) => self.scope(*label, body),
            StmtKind::Leave(label) if self.exits.after_loop == Some(*label) => self.line("break;"),
            StmtKind::Leave(label) if self.exits.after_trip == Some(*label) => self.line("continue;"),
            StmtKind::Leave(label) => {
                self.jumped_to.insert(*label);
                self.line(&format!("goto after_{};", label.0));
            }
            StmtKind::Draw(kind, vars) => self.nested("", |this| this.draw(kind, vars)),
            StmtKind::Assume(condition) => self.check(condition, "assume"),
            StmtKind::Assert(condition, message) => self.check(condition, message),
            StmtKind::Print(_) | StmtKind::Barrier(_) => {}
            StmtKind::Product(product) => self.product(product),
            StmtKind::Reduce(_) => unreachable!("reductions have been written out"),
        }
    }

    fn scope(&mut self, label: Label, body: &[Stmt]) {
        match body {
            [only] if matches!(only.kind, StmtKind::For(_) | StmtKind::Loop(_)) => self.repeat(only, Some(label)),
            _ => self.nested("", |this| this.block(body)),
        }
        if self.jumped_to.contains(&label) {
            self.line(&format!("after_{}:;", label.0));
        }
    }

    fn repeat(&mut self, stmt: &Stmt, after_loop: Option<Label>) {
        let (names, body) = (&self.names, stmt.blocks()[0]);
        let head = match &stmt.kind {
            StmtKind::For(For { range, .. }) => {
                let bounds = format!("{}, {}", names.expr(&range.start), names.expr(&range.end));
                let trips = match range.grain {
                    Some(grain) => format!("share({bounds}, {grain}, {})", names.worker),
                    None => format!("range({bounds})"),
                };
                format!("for ({} {} : cl::{trips})", type_name(range.start.ty), names.var(range.index))
            }
            _ => "for (;;)".into(),
        };
        let after_trip =
            body.last().and_then(|last| if let StmtKind::Scope(label, _) = last.kind { Some(label) } else { None });
        let outer = (std::mem::replace(&mut self.exits, Exits { after_loop, after_trip }), self.declared.clone());
        self.declared.extend(stmt.assigned());
        self.nested(&head, |this| this.block(body));
        (self.exits, self.declared) = outer;
    }

    fn draw(&mut self, kind: &DrawKind, vars: &[Var]) {
        if let DrawKind::Bernoulli(threshold) = kind {
            self.line(&format!("const unsigned threshold = {} & 0x1FFFF;", self.names.operand(threshold, 3)));
        }
        self.line(&format!("const cl::Draw draw({});", self.names.worker));
        for (lane, &var) in vars.iter().enumerate() {
            let value = match (kind, self.names.kernel.var_type(var)) {
                (DrawKind::Normal, ty) => wrapped(ty, &format!("draw.normal({lane})")),
                (DrawKind::Bernoulli(_), _) => format!("draw.half_word({lane}) < threshold"),
                (DrawKind::Bits, Type::U32) => format!("draw.word({lane})"),
                (DrawKind::Bits, ty) => wrapped(ty, &format!("draw.half_word({lane})")),
            };
            self.line(&format!("{} = {value};", self.names.var(var)));
        }
    }

    fn product(&mut self, product: &Product) {
        let (names, counters) = (&self.names, self.counters.expect("it has a supervisor"));
        let [i, j, x] = counters.map(|var| Expr::var(Type::U32, var));
        let [rows, terms, columns] = [(&i, 0), (&x, 1), (&j, 2)].map(|(index, side)| {
            format!("for (unsigned {} : cl::range(0u, {}))", names.expr(index), names.expr(&product.sizes[side]))
        });
        let places = [product.c_at(i.clone(), j.clone()), product.a_at(i, x.clone()), product.b_at(x, j)];
        let [c, a, b] = places.clone().map(|place| names.kernel.load(place));
        let start = names.expr(&if product.is_added { c.clone() } else { Expr::constant(c.ty, 0) });
        let lines = [
            format!("cl::Dot<{}> dot_0{{{start}}};", type_name(c.ty)),
            format!("{terms} dot_0.add({}, {});", names.expr(&a), names.expr(&b)),
            format!("{} = dot_0.result().get();", names.place(&places[0])),
        ];
        self.nested(&rows, |this| this.nested(&columns, |this| lines.iter().for_each(|line| this.line(line))));
    }

    fn check(&mut self, condition: &Expr, why: &str) {
        self.line(&format!("if (!{}) return false; // {}", self.names.operand(condition, 3), comment_text(why)));
    }
}
