//! Walks over syntax trees.

use super::ast::*;

/// What lies directly inside an expression.
pub enum Part<'a> {
    Expr(&'a Expr),
    Block(&'a Block),
}

impl Expr {
    /// The direct parts, in the order of the source.
    pub fn parts(&self) -> Vec<Part<'_>> {
        use ExprKind::*;
        fn all<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<Part<'a>> {
            exprs.into_iter().map(Part::Expr).collect()
        }
        match &self.kind {
            Number(..) | Bool(_) | String(_) | Name(_) | Associated(..) | Continue(_) => Vec::new(),
            Negate(a) | Not(a) | Borrow(a) | Member(a, _) => all([&**a]),
            Binary(_, a, b) | Index(a, b) | Repeat(a, b) => all([&**a, b]),
            Assign(_, target, value) => all(target.targets().into_iter().chain([&**value])),
            Range(a, b, _) => all(a.as_deref().into_iter().chain(b.as_deref())),
            Return(value) | Break(_, value) => all(value.as_deref()),
            Call(call) => all(call.generics.iter().chain(&call.arguments)),
            Array(elements) | Tuple(elements) => all(elements),
            Record(_, members) => all(members.iter().map(|(_, value)| value)),
            Block(block) => vec![Part::Block(block)],
            If(test, then, otherwise) => {
                [Part::Expr(test), Part::Block(then)].into_iter().chain(all(otherwise.as_deref())).collect()
            }
            For(each) => vec![Part::Expr(&each.over), Part::Block(&each.body)],
            While(_, test, body) => all(test.as_deref()).into_iter().chain([Part::Block(body)]).collect(),
        }
    }

    /// The first expression in it that passes `is_wanted`.
    pub fn find(&self, is_wanted: &dyn Fn(&Expr) -> bool) -> Option<&Expr> {
        if is_wanted(self) {
            return Some(self);
        }
        self.parts().into_iter().find_map(|part| match part {
            Part::Expr(expr) => expr.find(is_wanted),
            Part::Block(block) => block.exprs().find_map(|expr| expr.find(is_wanted)),
        })
    }

    /// Visits every name that is used as a value, whatever it is bound to.
    pub fn names(&self, visit: &mut impl FnMut(&Name)) {
        self.as_name().into_iter().for_each(&mut *visit);
        for part in self.parts() {
            match part {
                Part::Expr(expr) => expr.names(visit),
                Part::Block(block) => block.exprs().for_each(|expr| expr.names(visit)),
            }
        }
    }
}

impl Block {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.stmts.iter().filter_map(Stmt::value).chain(self.tail.as_deref())
    }
}

impl TypeExpr {
    /// Visits every name in the lengths, alignments and `like`s.
    pub fn names(&self, visit: &mut impl FnMut(&Name)) {
        self.like.iter().for_each(&mut *visit);
        self.align.iter().for_each(|align| align.names(visit));
        match &self.kind {
            TypeKind::Named(_) => {}
            TypeKind::Vector(element, _) => element.names(visit),
            TypeKind::Tuple(members) => members.iter().for_each(|member| member.names(visit)),
        }
        self.sides().into_iter().flatten().for_each(|side| side.names(visit));
    }
}
