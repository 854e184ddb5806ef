//! If-conversion: runs both arms of an `if` and selects between their results.
//!
//! It pays when it lets a loop vectorise or become an `rpt`, or when the arms are tiny. An arm is run
//! early only if that is safe: every element that it touches is known to exist, and it holds no
//! operation that an author guards against trapping, such as a division or a logarithm.

use crate::analysis::{assigned_in, stored_in};
use crate::tile::shape::{Shape, is_guarded_operation, is_straight, reads_in, size};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Array, Block, Expr, ExprKind, Kernel, Place, Range, Stmt, StmtKind, Var};
use codelet_ir::signature::{self, Access, Extent, FieldId, Kind};
use codelet_ir::types::Type;
use std::collections::{BTreeMap, BTreeSet};

/// The most expression nodes in both arms: for lanes, for a scalar `rpt`, and anywhere.
const FOR_LANES: usize = 160;
const FOR_REPEAT: usize = 20;
const TINY: usize = 4;

pub fn convert_ifs(kernel: &mut Kernel) {
    let reads = reads_in(kernel.body.as_deref().unwrap_or_default());
    Builder::replace(kernel, |builder, stmt| {
        let range = match &stmt.kind {
            StmtKind::For(each) => &each.range,
            StmtKind::Reduce(fold) => &fold.range,
            _ => return None,
        };
        let assigned = &assigned_in(std::slice::from_ref(stmt));
        let mut with_limit = |limit: usize| {
            let mut copy = stmt.clone();
            let mut flattener = Flattener { builder, reads: &reads, range, assigned, limit, touched: Vec::new() };
            for body in copy.blocks_mut() {
                *body = flattener.block(body);
            }
            let gains = match limit {
                FOR_LANES => Shape::of(builder.kernel, &copy).is_ok(),
                FOR_REPEAT => copy.blocks().iter().all(|body| is_straight(body)),
                _ => true,
            };
            gains.then_some(vec![copy])
        };
        with_limit(FOR_LANES).or_else(|| with_limit(FOR_REPEAT)).or_else(|| with_limit(TINY))
    });
}

struct Flattener<'a, 'k> {
    builder: &'a mut Builder<'k>,
    /// How often the whole kernel reads each variable.
    reads: &'a BTreeMap<Var, usize>,
    range: &'a Range,
    /// The variables that the loop assigns.
    assigned: &'a BTreeSet<Var>,
    limit: usize,
    /// Places that this trip has loaded or stored for sure, and whose variables have not changed since.
    touched: Vec<Place>,
}

/// One arm, rewritten to assign fresh variables.
#[derive(Default)]
struct Arm {
    code: Block,
    renamed: BTreeMap<Var, Var>,
    /// The variables that it reads before it assigns them.
    exposed: BTreeSet<Var>,
    stores: Vec<(Place, Expr)>,
}

impl Flattener<'_, '_> {
    /// Leaves inner `for` loops alone: they have had their turn.
    fn block(&mut self, block: &[Stmt]) -> Block {
        let mut out = Block::new();
        for stmt in block {
            if matches!(stmt.kind, StmtKind::For(_) | StmtKind::Reduce(_) | StmtKind::Loop(_)) {
                self.touched.clear();
            }
            if matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store(..) | StmtKind::If { .. }) {
                stmt.exprs().into_iter().for_each(|expr| self.note_loads(expr));
            }
            let mut stmt = stmt.clone();
            let assigned = assigned_in(std::slice::from_ref(&stmt));
            // What its condition reads may have come from an arm on the trip before.
            let arms: Block = stmt.blocks().into_iter().flatten().cloned().collect();
            let original_reads = reads_in(&arms);
            if !matches!(stmt.kind, StmtKind::For(_) | StmtKind::Reduce(_)) {
                for inner in stmt.blocks_mut() {
                    let outside = self.touched.clone();
                    *inner = self.block(inner);
                    self.touched = outside;
                }
            }
            match self.converted(&stmt, &original_reads) {
                Some(flat) => out.extend(flat),
                None => out.push(stmt),
            }
            self.touched.retain(|place| !place.exprs().iter().any(|expr| reads_any(expr, &assigned)));
        }
        out
    }

    fn note_loads(&mut self, expr: &Expr) {
        expr.walk(&mut |part| {
            // An index that is itself loaded may have changed by the time that it is met again.
            if let ExprKind::Load(place) = &part.kind
                && !place.exprs().iter().any(|expr| expr.any(&mut |part| self.loads_written_memory(part)))
            {
                self.touched.push((**place).clone());
            }
        });
    }

    fn loads_written_memory(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, ExprKind::Load(place) if self.access(place) != Access::In)
    }

    fn access(&self, place: &Place) -> Access {
        match place.array {
            Array::Field(id) => self.builder.kernel.signature.field(id).access,
            Array::Local(_) => Access::Out,
        }
    }

    fn converted(&mut self, stmt: &Stmt, own_reads: &BTreeMap<Var, usize>) -> Option<Block> {
        let StmtKind::If { condition, likely, then, otherwise } = &stmt.kind else { return None };
        if size(then) + size(otherwise) > self.limit || (likely.is_some() && self.limit != FOR_LANES) {
            return None;
        }
        self.builder.at = stmt.at;
        let (yes, no) = (self.arm(then)?, self.arm(otherwise)?);
        let mut out = Block::new();
        let condition = self.builder.bind(&mut out, "condition", condition.clone());
        out.extend(yes.code.iter().chain(&no.code).cloned());

        let paired = yes.stores.len() == no.stores.len() && yes.stores.iter().zip(&no.stores).all(|(a, b)| a.0 == b.0);
        let mut store = |flattener: &Self, place: &Place, yes: Option<&Expr>, no: Option<&Expr>| {
            let ty = flattener.builder.kernel.element_type(place.array);
            let old = || Expr::new(ty, ExprKind::Load(Box::new(place.clone())));
            let value =
                Expr::select(condition.clone(), yes.cloned().unwrap_or_else(old), no.cloned().unwrap_or_else(old));
            out.push(flattener.builder.stmt(StmtKind::Store(place.clone(), value)));
        };
        if paired {
            yes.stores.iter().zip(&no.stores).for_each(|(a, b)| store(self, &a.0, Some(&a.1), Some(&b.1)));
        } else if yes.stores.iter().chain(&no.stores).all(|(place, _)| self.may_rewrite(place)) {
            yes.stores.iter().for_each(|(place, value)| store(self, place, Some(value), None));
            no.stores.iter().for_each(|(place, value)| store(self, place, None, Some(value)));
        } else {
            return None;
        }

        let assigned: BTreeSet<Var> = yes.renamed.keys().chain(no.renamed.keys()).copied().collect();
        let mut merges = 0;
        for var in assigned {
            let is_read_elsewhere =
                self.reads.get(&var) > own_reads.get(&var) || self.builder.kernel.result == Some(var);
            if is_read_elsewhere || yes.exposed.contains(&var) || no.exposed.contains(&var) {
                let [a, b] = [&yes, &no].map(|arm| self.builder.read(*arm.renamed.get(&var).unwrap_or(&var)));
                // A float select takes three instructions, and a trip through memory for an integer condition.
                merges += if a.ty.is_float() { TINY } else { 1 };
                out.push(self.builder.assign(var, Expr::select(condition.clone(), a, b)));
            }
        }
        let arms = yes.code.iter().chain(&no.code).flat_map(Stmt::exprs);
        let work = merges + arms.filter(|expr| !expr.operands().is_empty()).count();
        (self.limit != TINY || (work <= 2 && yes.stores.is_empty() && no.stores.is_empty())).then_some(out)
    }

    fn arm(&mut self, block: &[Stmt]) -> Option<Arm> {
        let mut arm = Arm::default();
        let stored = stored_in(block);
        for stmt in block {
            let mut stmt = stmt.clone();
            let mut safe = true;
            for expr in stmt.exprs_mut() {
                expr.rewrite(&mut |part| match &mut part.kind {
                    ExprKind::Var(var) => match arm.renamed.get(var) {
                        Some(fresh) => *var = *fresh,
                        None => drop(arm.exposed.insert(*var)),
                    },
                    ExprKind::Load(place) => {
                        safe &= self.may_load(place) && arm.stores.iter().all(|store| store.0.array != place.array);
                    }
                    ExprKind::Len(_, Some(_)) => safe = false,
                    _ => safe &= !is_guarded_operation(part),
                });
            }
            match stmt.kind {
                StmtKind::Assign(var, value) if safe => {
                    let fresh = self.builder.var("arm", value.ty);
                    arm.renamed.insert(var, fresh);
                    arm.code.push(Stmt { kind: StmtKind::Assign(fresh, value), at: stmt.at });
                }
                StmtKind::Store(place, value) if safe => {
                    let reloads =
                        |part: &Expr| matches!(&part.kind, ExprKind::Load(from) if stored.contains(&from.array));
                    if place.exprs().iter().any(|expr| expr.any(&mut |part| reloads(part))) {
                        return None;
                    }
                    let value = self.builder.bind(&mut arm.code, "stored", value);
                    arm.stores.push((place, value));
                }
                StmtKind::Assume(_) | StmtKind::Assert(..) | StmtKind::Print(_) => {}
                _ => return None,
            }
        }
        Some(arm)
    }

    fn may_load(&self, place: &Place) -> bool {
        self.touched.contains(place) || (self.exists(place) && (self.access(place) == Access::In || self.is_own(place)))
    }

    /// Whether storing the element's old value again is harmless.
    fn may_rewrite(&self, place: &Place) -> bool {
        self.is_own(place) && (self.touched.contains(place) || self.exists(place))
    }

    /// Whether the element holds a value, and no other worker is busy with it.
    fn is_own(&self, place: &Place) -> bool {
        let is_alone = self.builder.kernel.signature.kind == Kind::Vertex;
        let is_dealt = self.range.grain.is_some() && place.index.kind == ExprKind::Var(self.range.index);
        self.access(place) == Access::InOut && (is_alone || is_dealt)
    }

    /// Whether the element is in range on every trip.
    fn exists(&self, place: &Place) -> bool {
        let Array::Field(id) = place.array else { return false };
        let from_zero_or_more = self.range.start.ty == Type::U32;
        self.builder.kernel.signature.field(id).shape == signature::Shape::Scalar
            || (place.index.kind == ExprKind::Var(self.range.index)
                && from_zero_or_more
                && self.length(id, &place.row).is_some_and(|length| length == self.range.end && self.is_fixed(&length)))
    }

    /// Whether no variable can make `length` differ from what it was when the loop began.
    fn is_fixed(&self, length: &Expr) -> bool {
        let ExprKind::Len(_, Some(row)) = &length.kind else { return true };
        !row.any(&mut |part| self.loads_written_memory(part)) && !reads_any(row, self.assigned)
    }

    fn length(&self, id: FieldId, row: &Option<Expr>) -> Option<Expr> {
        let (signature::Shape::Vector(dimension) | signature::Shape::Rows { inner: dimension, .. }) =
            &self.builder.kernel.signature.field(id).shape
        else {
            return None;
        };
        match &dimension.extent {
            Extent::Stored => Some(Expr::new(Type::U32, ExprKind::Len(id, row.clone().map(Box::new)))),
            Extent::Computed(length) if row.is_none() => Some(length.clone()),
            Extent::Like(other) => self.length(*other, row),
            _ => None,
        }
    }
}

fn reads_any(expr: &Expr, vars: &BTreeSet<Var>) -> bool {
    expr.any(&mut |part| matches!(part.kind, ExprKind::Var(var) if vars.contains(&var)))
}
