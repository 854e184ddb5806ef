//! Makes statements, variables and labels for passes that rewrite a kernel.

use super::{
    BinaryOp, Block, Expr, ExprKind, For, Kernel, Label, Place, Range, Stmt, StmtKind, UnaryOp, Var, walk, walk_mut,
};
use crate::types::{Position, Type};
use rustc_hash::FxHashMap;

pub struct Builder<'k> {
    pub kernel: &'k mut Kernel,
    /// The position given to new statements.
    pub at: Position,
    next_label: u32,
}

impl<'k> Builder<'k> {
    /// New labels differ from all that the kernel's body has now, so take the body out afterwards.
    pub fn new(kernel: &'k mut Kernel) -> Self {
        let mut next_label = 0;
        walk(kernel.body.as_deref().unwrap_or_default(), &mut |stmt| {
            if let StmtKind::Scope(label, _) = stmt.kind {
                next_label = next_label.max(label.0 + 1);
            }
        });
        Builder { at: kernel.signature.at, kernel, next_label }
    }

    /// Offers every statement to `rewrite`, innermost first, and splices in what it returns.
    pub fn replace(kernel: &mut Kernel, mut rewrite: impl FnMut(&mut Builder, &Stmt) -> Option<Block>) {
        let mut builder = Builder::new(kernel);
        if let Some(mut body) = builder.kernel.body.take() {
            builder.replace_in(&mut body, &mut rewrite);
            kernel.body = Some(body);
        }
    }

    /// As `replace`, for one block.
    pub fn replace_in(&mut self, block: &mut Block, rewrite: &mut impl FnMut(&mut Builder, &Stmt) -> Option<Block>) {
        for mut stmt in std::mem::take(block) {
            for inner in stmt.blocks_mut() {
                self.replace_in(inner, rewrite);
            }
            self.at = stmt.at;
            match rewrite(self, &stmt) {
                Some(replacement) => block.extend(replacement),
                None => block.push(stmt),
            }
        }
    }

    pub fn label(&mut self) -> Label {
        self.next_label += 1;
        Label(self.next_label - 1)
    }

    /// Gives new labels to the scopes of a copied block.
    pub fn relabel(&mut self, block: &mut [Stmt]) {
        let mut renamed = FxHashMap::default();
        walk(block, &mut |stmt| {
            if let StmtKind::Scope(label, _) = stmt.kind {
                renamed.insert(label, self.label());
            }
        });
        walk_mut(block, &mut |stmt| {
            if let StmtKind::Scope(label, _) | StmtKind::Leave(label) = &mut stmt.kind {
                *label = *renamed.get(label).unwrap_or(label);
            }
        });
    }

    pub fn var(&mut self, name: &str, ty: Type) -> Var {
        self.kernel.new_var(name, ty)
    }

    pub fn read(&self, var: Var) -> Expr {
        Expr::var(self.kernel.var_type(var), var)
    }

    pub fn stmt(&self, kind: StmtKind) -> Stmt {
        Stmt { kind, at: self.at }
    }

    pub fn assign(&self, var: Var, value: Expr) -> Stmt {
        self.stmt(StmtKind::Assign(var, value))
    }

    pub fn branch(&self, condition: Expr, then: Block, otherwise: Block) -> Stmt {
        self.stmt(StmtKind::If { condition, likely: None, then, otherwise })
    }

    pub fn when(&self, condition: Expr, then: Block) -> Stmt {
        self.branch(condition, then, Block::new())
    }

    pub fn store(&self, place: Place, value: Expr) -> Stmt {
        self.stmt(StmtKind::Store(place, value))
    }

    pub fn barrier(&self) -> Stmt {
        self.stmt(StmtKind::Barrier(Vec::new()))
    }

    /// `for index in 0..end { body(index) }`.
    pub fn counted(&mut self, name: &str, end: Expr, body: impl FnOnce(&mut Builder, Expr) -> Block) -> Stmt {
        self.shared(name, end, None, body)
    }

    /// The same, with a grain if the workers share it.
    pub fn shared(
        &mut self,
        name: &str,
        end: Expr,
        grain: Option<u32>,
        body: impl FnOnce(&mut Builder, Expr) -> Block,
    ) -> Stmt {
        let index = self.var(name, Type::U32);
        let body = body(self, Expr::var(Type::U32, index));
        let range = Range { index, start: count(0), end, grain, is_promised: false };
        self.stmt(StmtKind::For(For { range, lockstep: 1, body }))
    }

    /// Evaluates `value` once, at the end of `out`, and gives an expression for the result.
    pub fn bind(&mut self, out: &mut Block, name: &str, value: Expr) -> Expr {
        if value.as_const().is_some() {
            return value;
        }
        let var = self.var(name, value.ty);
        out.push(self.assign(var, value));
        self.read(var)
    }
}

/// A `u32` constant.
pub fn count(value: u32) -> Expr {
    Expr::constant(Type::U32, value)
}

pub fn worker_id() -> Expr {
    Expr::new(Type::U32, ExprKind::WorkerId)
}

/// The condition that only worker 0 meets.
pub fn is_first_worker() -> Expr {
    Expr::compare(super::CompareOp::Eq, worker_id(), count(0))
}

pub fn not(value: Expr) -> Expr {
    Expr::unary(UnaryOp::Not, value)
}

/// The number of trips from `start` up to `end`, as a `u32`. Evaluates `start` twice.
pub fn trips(start: Expr, end: Expr) -> Expr {
    if start.ty == Type::U32 && start.as_const() == Some(0) {
        return end;
    }
    Expr::binary(BinaryOp::Sub, Expr::binary(BinaryOp::Max, end, start.clone()), start).convert(Type::U32)
}
