//! Turns a case into data and launches.
//!
//! Draws are taken in a fixed order: members, then the other fields, each in declaration order; then the
//! workers' generators, launch by launch.

use codelet_ir::arguments::Data;
use codelet_ir::arith::Generator;
use codelet_ir::signature::{Access, Field, Shape, Signature};
use codelet_runtime::engine::Launch;
use codelet_runtime::fields::{self, Budget};
use codelet_runtime::placement::{Arrangement, Spacing};

use super::{Case, FieldSpec, Fill, Offsets};
use crate::random::Lcg;

const MAX_MEBIBYTES: u64 = 8;
const MAX_LAUNCHES: u64 = 100_000;
const MAX_GAP: u32 = 1 << 20;

/// What an `out` field holds before the run, unless the case says otherwise.
const UNWRITTEN: u8 = 0x55;

impl Case {
    pub fn build(&self, signature: &Signature) -> Result<(Vec<Data>, Vec<Launch>), String> {
        let mut draws = Lcg(self.seed);
        let mut data = self.shapes(signature, &mut draws)?;
        let (absent, mut choices) = (FieldSpec::default(), Vec::new());
        for (index, field) in signature.fields.iter().enumerate() {
            let spec = self.fields.get(&field.name).unwrap_or(&absent);
            let named = |cause| format!("`{}`: {cause}", field.name);
            if spec.values.is_none() {
                fill(signature, index, spec, &mut data, &mut draws).map_err(named)?;
            }
            choices.push(spacings(field, spec).map_err(named)?);
        }
        Ok((data, self.launches(&choices, &mut draws)?))
    }

    /// The members and the literal fields, and zeros in the shape of the others.
    pub(super) fn shapes(&self, signature: &Signature, draws: &mut Lcg) -> Result<Vec<Data>, String> {
        self.fields.keys().try_for_each(|name| fields::find(signature, name).map(drop))?;
        let (absent, mut budget) = (FieldSpec::default(), Budget::mebibytes(MAX_MEBIBYTES));
        let given = signature.fields.iter().map(|field| {
            let spec = self.fields.get(&field.name).unwrap_or(&absent);
            shape(field, spec, draws, &mut budget).map_err(|cause| format!("`{}`: {cause}", field.name))
        });
        let given = given.collect::<Result<_, _>>()?;
        fields::complete(signature, given, budget)
    }

    fn launches(&self, choices: &[Vec<Spacing>], draws: &mut Lcg) -> Result<Vec<Launch>, String> {
        let repeats = u64::from(self.launches.unwrap_or(1));
        let count = choices.iter().fold(repeats, |count, choice| count.saturating_mul(choice.len() as u64));
        if !(1..=MAX_LAUNCHES).contains(&count) {
            return Err(format!("a case takes 1 to {MAX_LAUNCHES} launches, and this one has {count}"));
        }
        let launch = |number: u64| {
            let mut rest = (number / repeats) as usize;
            let spacings = choices.iter().map(|choice| {
                let spacing = choice[rest % choice.len()];
                rest /= choice.len();
                spacing
            });
            Launch {
                arrangement: Arrangement { placement: self.placement, spacings: spacings.collect() },
                generators: std::array::from_fn(|_| Generator([draws.word(), draws.word()])),
                junk: u64::from(self.seed) << 32 | number,
            }
        };
        Ok((0..count).map(launch).collect())
    }
}

fn shape(field: &Field, spec: &FieldSpec, draws: &mut Lcg, budget: &mut Budget) -> Result<Option<Data>, String> {
    let FieldSpec { values, len, rows, repeat, fill, .. } = spec;
    let data = match (&field.shape, values, len, rows) {
        _ if repeat.is_some() && rows.is_none() => Err("`repeat` needs `rows`".into()),
        (_, Some(values), None, None) if fill.is_none() => fields::from_literal(field, values),
        (_, Some(_), ..) => Err("`values` cannot go with `len`, `rows` or `fill`".into()),
        (Shape::Member, _, None, None) => match fill {
            Some(fill) => fill.element(field.ty, 0, draws).map(Data::Member),
            None => return Ok(None),
        },
        (_, _, None, None) => return Ok(None),
        (Shape::Vector(_), _, Some(len), None) => fields::allocate(field, [*len].into_iter(), budget),
        (Shape::Rows { .. }, _, None, Some(rows)) => {
            let count = rows.len().saturating_mul(repeat.unwrap_or(1) as usize);
            fields::allocate(field, rows.iter().copied().cycle().take(count), budget)
        }
        _ => Err("`len` is for a vector, and `rows` for a vector of vectors".into()),
    };
    data.map(Some)
}

fn fill(
    signature: &Signature,
    index: usize,
    spec: &FieldSpec,
    data: &mut [Data],
    draws: &mut Lcg,
) -> Result<(), String> {
    let field = &signature.fields[index];
    let fill = match &spec.fill {
        Some(Fill::Complement(name)) => {
            let source = data[fields::find(signature, name)?].rows().concat();
            data[index].rows_mut().iter_mut().flatten().zip(source).for_each(|(byte, source)| *byte = !source);
            return Ok(());
        }
        None if field.access == Access::Out => {
            data[index].rows_mut().iter_mut().for_each(|row| row.fill(UNWRITTEN));
            return Ok(());
        }
        fill => fill.as_ref().unwrap_or(&Fill::Random),
    };
    let parts = fields::parts(field);
    let elements =
        data[index].rows_mut().iter_mut().flat_map(|row| row.chunks_exact_mut(field.element_size() as usize));
    for (position, element) in elements.enumerate() {
        for part in &parts {
            part.write(element, fill.element(part.ty, position, draws)?);
        }
    }
    Ok(())
}

fn spacings(field: &Field, spec: &FieldSpec) -> Result<Vec<Spacing>, String> {
    let usual = Spacing::usual(field);
    let gap = spec.gap.unwrap_or(usual.gap);
    let offsets = match &spec.offsets {
        None => vec![usual.offset],
        Some(Offsets::All) => (0..8).step_by(field.align as usize).collect(),
        Some(Offsets::Each(offsets)) => offsets.clone(),
    };
    if gap > MAX_GAP || offsets.iter().any(|&offset| offset > MAX_GAP) {
        return Err(format!("a gap or an offset is at most {MAX_GAP} bytes"));
    }
    if let Some(offset) = offsets.iter().find(|offset| !offset.is_multiple_of(field.align)) {
        return Err(format!("offset {offset} breaks its alignment of {} bytes", field.align));
    }
    Ok(offsets.into_iter().map(|offset| Spacing { gap, offset }).collect())
}
