//! Which statements the workers can run with no barrier between them.
//!
//! A phase is numbered after the barrier that begins it. Tokens flow along the code, and each barrier stops them all.

use codelet_ir::loops::{Array, Expr, ExprKind, Kernel, Label, Stmt, StmtKind, waits, walk};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

type Address = *const Stmt;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Token {
    Phase(u32),
    /// This statement has touched a written field.
    Touched(Address),
    /// This loop has gone round since something did.
    Round(Address),
}

type Tokens = BTreeSet<Token>;

/// It knows the statements that hold barriers, and those beside them.
#[derive(Default)]
pub struct Phases {
    before: FxHashMap<Address, Tokens>,
    numbers: FxHashMap<Address, u32>,
    /// What comes back to the top of each loop.
    returning: FxHashMap<Address, Tokens>,
    left: FxHashMap<Label, Tokens>,
    /// The loops of which two trips can touch written fields in one phase.
    leaky: FxHashSet<Address>,
}

impl Phases {
    pub fn of(kernel: &Kernel) -> Phases {
        let (mut phases, mut known) = (Phases::default(), usize::MAX);
        let size = |phases: &Phases| phases.returning.values().map(Tokens::len).sum();
        while kernel.signature.kind.is_supervised() && std::mem::replace(&mut known, size(&phases)) != known {
            phases.block(kernel, kernel.body.as_deref().unwrap_or_default(), [Token::Phase(0)].into());
        }
        phases
    }

    /// Those in which a statement can start.
    pub fn at(&self, stmt: &Stmt) -> Option<Vec<u32>> {
        let number = |token: &Token| if let Token::Phase(number) = token { Some(*number) } else { None };
        Some(self.before.get(&std::ptr::from_ref(stmt))?.iter().filter_map(number).collect())
    }

    /// Whether a statement with no barrier in it can run twice in one phase.
    pub fn recurs(&self, stmt: &Stmt) -> bool {
        let address = std::ptr::from_ref(stmt);
        self.before.get(&address).is_some_and(|tokens| tokens.contains(&Token::Touched(address)))
    }

    /// Whether barriers keep the accesses of each trip of a loop from those of the next.
    pub fn is_sealed(&self, stmt: &Stmt) -> bool {
        let address = std::ptr::from_ref(stmt);
        self.returning.contains_key(&address) && !self.leaky.contains(&address)
    }

    fn block(&mut self, kernel: &Kernel, block: &[Stmt], tokens: Tokens) -> Tokens {
        block.iter().fold(tokens, |tokens, stmt| self.stmt(kernel, stmt, tokens))
    }

    fn stmt(&mut self, kernel: &Kernel, stmt: &Stmt, mut tokens: Tokens) -> Tokens {
        let (address, is_waiting) = (std::ptr::from_ref(stmt), waits(stmt));
        self.before.insert(address, tokens.clone());
        let mut own = vec![stmt];
        if !is_waiting {
            stmt.blocks().into_iter().for_each(|inner| walk(inner, &mut |stmt| own.push(stmt)));
        }
        if own.iter().any(|stmt| touches(kernel, stmt)) {
            self.leaky.extend(
                tokens.iter().filter_map(|token| if let Token::Round(each) = token { Some(*each) } else { None }),
            );
            tokens.insert(Token::Touched(address));
        }
        for inner in own {
            if let StmtKind::Leave(label) = inner.kind {
                self.left.entry(label).or_default().extend(&tokens);
            }
        }
        match &stmt.kind {
            StmtKind::Leave(_) => Tokens::new(),
            _ if !is_waiting => tokens,
            StmtKind::If { then, otherwise, .. } => {
                &self.block(kernel, then, tokens.clone()) | &self.block(kernel, otherwise, tokens)
            }
            StmtKind::Scope(label, body) => {
                &self.block(kernel, body, tokens) | &self.left.remove(label).unwrap_or_default()
            }
            StmtKind::For(_) | StmtKind::Loop(_) => {
                let top = &tokens | &*self.returning.entry(address).or_default();
                let end = self.block(kernel, stmt.blocks()[0], top);
                let has_touched = end.iter().any(|token| matches!(token, Token::Touched(_)));
                self.returning
                    .entry(address)
                    .or_default()
                    .extend(end.iter().copied().chain(has_touched.then_some(Token::Round(address))));
                if matches!(stmt.kind, StmtKind::For(_)) { &tokens | &end } else { Tokens::new() }
            }
            _ => {
                let next = self.numbers.len() as u32 + 1;
                [Token::Phase(*self.numbers.entry(address).or_insert(next))].into()
            }
        }
    }
}

/// Whether the statement itself loads or stores an element of a written field.
fn touches(kernel: &Kernel, stmt: &Stmt) -> bool {
    let is_written = |array| matches!(array, Array::Field(_)) && kernel.is_written(array);
    let loads =
        |expr: &Expr| expr.any(&mut |part| matches!(&part.kind, ExprKind::Load(place) if is_written(place.array)));
    matches!(&stmt.kind, StmtKind::Store(place, _) if is_written(place.array)) || stmt.exprs().into_iter().any(loads)
}
