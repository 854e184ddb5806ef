//! Prints modules, kernels and their bodies.

use super::lexer::is_word;
use super::{BINARY, COMPARE, MAGIC, REDUCE, UNARY, VERSION, spelling};
use crate::loops::{
    Array, DrawKind, Exchange, Expr, ExprKind, Kernel, Module, Part, Place, PrintPart, Range, Stmt, StmtKind, Var, walk,
};
use crate::signature::FieldId;
use crate::types::{Position, Type};
use std::fmt::{self, Display, Formatter, from_fn};

fn needs_version_2(kernel: &Kernel) -> bool {
    let mut found = kernel.has_promised_loop() || kernel.signature.fields.iter().any(|field| !field.sides.is_empty());
    found |= kernel.signature.kind.is_supervised();
    walk(kernel.body.as_deref().unwrap_or_default(), &mut |stmt| {
        found |= matches!(&stmt.kind, StmtKind::Print(parts) if parts.contains(&PrintPart::More));
    });
    found
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let version = if self.kernels.iter().any(needs_version_2) { VERSION } else { 1 };
        writeln!(f, "{MAGIC} {version}")?;
        self.files.iter().try_for_each(|file| writeln!(f, "file {file:?}"))?;
        self.kernels.iter().try_for_each(|kernel| write!(f, "\n{kernel}"))
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.write_signature(f)?;
        for (id, info) in self.vars.iter().enumerate() {
            writeln!(f, "    var {}: {}", self.var(Var(id as u32)), info.ty)?;
        }
        for (id, local) in self.locals.iter().enumerate() {
            writeln!(f, "    local #{}.{id}: {}[{}]", name(&local.name), local.ty, local.len)?;
        }
        if let Some(result) = self.result {
            writeln!(f, "    result {}", self.var(result))?;
        }
        if let Some(body) = &self.body {
            writeln!(f, "    body {}", self.braced(body, 1))?;
        }
        writeln!(f, "}}")
    }
}

pub(super) fn name(text: &str) -> impl Display {
    from_fn(move |f| if is_word(text) { f.write_str(text) } else { write!(f, "{text:?}") })
}

/// With a space before it; nothing for "nowhere".
pub(super) fn position(at: Position) -> impl Display {
    from_fn(move |f| match at {
        _ if at == Position::default() => Ok(()),
        Position { file: 0, line, column } => write!(f, " @{line}:{column}"),
        Position { file, line, column } => write!(f, " @{line}:{column}:{file}"),
    })
}

pub(super) fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn constant(f: &mut Formatter, ty: Type, bits: u32) -> fmt::Result {
    let text = ty.show(bits);
    match ty {
        Type::Bool | Type::U32 => f.write_str(&text),
        _ if text.ends_with(char::is_alphabetic) => write!(f, "{bits:#x}:{ty}"),
        _ => write!(f, "{text}:{ty}"),
    }
}

impl Kernel {
    /// An expression of this kernel, in the text form.
    pub fn show(&self, expr: &Expr) -> impl Display {
        from_fn(move |f| self.write_expr(f, expr))
    }

    pub(super) fn field(&self, id: FieldId) -> String {
        format!("${}", name(self.signature.fields.get(id.0 as usize).map_or("?", |field| &field.name)))
    }

    fn var(&self, var: Var) -> String {
        format!("%{}.{}", name(self.vars.get(var.0 as usize).map_or("?", |info| &info.name)), var.0)
    }

    fn place(&self, place: &Place) -> String {
        let array = match place.array {
            Array::Field(id) => self.field(id),
            Array::Local(id) => {
                format!("#{}.{}", name(self.locals.get(id.0 as usize).map_or("?", |local| &local.name)), id.0)
            }
        };
        place.exprs().into_iter().fold(array, |text, index| format!("{text}[{}]", self.show(index)))
    }

    fn write_expr(&self, f: &mut Formatter, expr: &Expr) -> fmt::Result {
        let function = match &expr.kind {
            ExprKind::Const(bits) => return constant(f, expr.ty, *bits),
            ExprKind::Var(var) => return f.write_str(&self.var(*var)),
            ExprKind::Member(id) => return f.write_str(&self.field(*id)),
            ExprKind::Len(id, None) => return write!(f, "{}.len", self.field(*id)),
            ExprKind::Len(id, Some(row)) => return write!(f, "{}[{}].len", self.field(*id), self.show(row)),
            ExprKind::Load(place) => return f.write_str(&self.place(place)),
            ExprKind::WorkerId => return f.write_str("worker_id"),
            ExprKind::Binary(op, a, b) => return self.write_infix(f, a, spelling(BINARY, *op), b),
            ExprKind::Compare(op, a, b) => return self.write_infix(f, a, spelling(COMPARE, *op), b),
            ExprKind::Bitcast(a) => return write!(f, "bitcast {}({})", expr.ty, self.show(a)),
            ExprKind::Unary(op, _) => spelling(UNARY, *op),
            ExprKind::Select(..) => "select",
            ExprKind::Clamp(..) => "clamp",
            ExprKind::Convert(_) => expr.ty.name(),
        };
        write!(f, "{function}({})", list(expr.operands().into_iter().map(|operand| self.show(operand))))
    }

    fn write_infix(&self, f: &mut Formatter, a: &Expr, op: &str, b: &Expr) -> fmt::Result {
        write!(f, "({} {op} {})", self.show(a), self.show(b))
    }

    fn range(&self, range: &Range) -> String {
        let grain = range.grain.map(|grain| format!(" grain {grain}")).unwrap_or_default();
        let promise = if range.is_promised { " independent" } else { "" };
        format!("{} in {} .. {}{grain}{promise}", self.var(range.index), self.show(&range.start), self.show(&range.end))
    }

    fn braced(&self, block: &[Stmt], depth: usize) -> impl Display {
        from_fn(move |f| {
            writeln!(f, "{{")?;
            for stmt in block {
                write!(f, "{}{}{}", "    ".repeat(depth + 1), self.heading(stmt), position(stmt.at))?;
                for (nth, inner) in stmt.blocks().into_iter().enumerate() {
                    if nth == 0 || !inner.is_empty() {
                        write!(f, "{}{}", [" ", " else "][nth], self.braced(inner, depth + 1))?;
                    }
                }
                if let StmtKind::Reduce(fold) = &stmt.kind {
                    write!(f, " term {}", self.show(&fold.term))?;
                }
                writeln!(f)?;
            }
            write!(f, "{}}}", "    ".repeat(depth))
        })
    }

    /// A statement up to its blocks.
    fn heading(&self, stmt: &Stmt) -> String {
        match &stmt.kind {
            StmtKind::Assign(var, value) => format!("{} = {}", self.var(*var), self.show(value)),
            StmtKind::Store(place, value) => format!("{} = {}", self.place(place), self.show(value)),
            StmtKind::If { condition, likely, .. } => {
                let guess = likely.map_or("", |likely| if likely { " likely" } else { " unlikely" });
                format!("if {}{guess}", self.show(condition))
            }
            StmtKind::For(each) if each.lockstep == 1 => format!("for {}", self.range(&each.range)),
            StmtKind::For(each) => format!("for {} lockstep {}", self.range(&each.range), each.lockstep),
            StmtKind::Loop(_) => "loop".into(),
            StmtKind::Scope(label, _) => format!("scope {}", label.0),
            StmtKind::Leave(label) => format!("leave {}", label.0),
            StmtKind::Reduce(fold) => {
                let (op, paired) = (spelling(REDUCE, fold.op), if fold.paired { " paired" } else { "" });
                format!(
                    "reduce {} = {op} lanes {}{paired} for {}",
                    self.var(fold.result),
                    fold.lanes,
                    self.range(&fold.range)
                )
            }
            StmtKind::Draw(kind, vars) => {
                let kind = match kind {
                    DrawKind::Normal => "normal".into(),
                    DrawKind::Bits => "bits".into(),
                    DrawKind::Bernoulli(threshold) => format!("bernoulli {}", self.show(threshold)),
                };
                format!("draw ({}) = {kind}", list(vars.iter().map(|&var| self.var(var))))
            }
            StmtKind::Barrier(exchanges) => {
                let exchange =
                    |it: &Exchange| format!("({}) = {}", list(it.all.map(|var| self.var(var))), self.show(&it.own));
                format!("barrier ({})", list(exchanges.iter().map(exchange)))
            }
            StmtKind::Product(product) => {
                let [c, a, b] = [&product.c, &product.a, &product.b].map(|place| self.place(place));
                let (add, transpose) = (
                    ["", " add"][usize::from(product.is_added)],
                    ["", " transposed"][usize::from(product.is_transposed)],
                );
                let sizes = list(product.sizes.iter().map(|size| self.show(size).to_string()));
                let part = if product.part == Part::Whole { String::new() } else { format!(" {:?}", product.part) };
                format!("matmul {c} = {a} * {b}{transpose}{add} sizes ({sizes}){part}")
            }
            StmtKind::Assume(condition) => format!("assume {}", self.show(condition)),
            StmtKind::Assert(condition, message) => format!("assert {} {message:?}", self.show(condition)),
            StmtKind::Print(parts) => {
                let part = |part: &PrintPart| match part {
                    PrintPart::Text(text) => format!("{text:?}"),
                    PrintPart::More => "..".into(),
                    PrintPart::Value(value) => self.show(value).to_string(),
                };
                format!("print ({})", list(parts.iter().map(part)))
            }
        }
    }
}
