//! What a kernel is measured on.

use codelet_ir::arguments::Data;
use codelet_ir::signature::{Access, Field, Shape, Signature};
use codelet_runtime::engine::{Failure, Launch, Settings};
use codelet_runtime::fields::lengths;
use codelet_runtime::program::Program;
use codelet_testsuite::case::{Case, Fill};

use crate::usage::Built;

#[derive(Clone, Debug)]
pub enum Input {
    /// Every field, and the seed of the workers' generators. It is placed as `run` places it.
    Given(Vec<Data>, u64),
    Case(Case),
}

impl Input {
    /// For the first kernel of `program`, which must accept it.
    pub(super) fn build(&self, program: &Program, settings: &Settings) -> Result<Built, Failure> {
        let (fields, launches) = match self {
            Input::Given(fields, seed) => (fields.clone(), vec![Launch::seeded(*seed)]),
            Input::Case(case) => {
                let built = case.build(&program.kernel(0).signature);
                built.map_err(|cause| Failure::Setup(format!("case {}: {cause}", case.name.escape_debug())))?
            }
        };
        program.check(0, &fields, &launches[0], settings).map(|_| (fields, launches))
    }

    pub(super) fn case(&self) -> Option<&Case> {
        if let Input::Case(case) = self { Some(case) } else { None }
    }

    /// Its members and lengths, and how it fills vectors of integers.
    pub(super) fn describe(&self, signature: &Signature, (fields, launches): &Built) -> String {
        let fill = |field: &Field| match self.case()?.fields.get(&field.name)?.fill.as_ref()? {
            Fill::Range([low, high]) if field.ty.is_integer() => Some(format!(" (in {low}..{high})")),
            Fill::Ramp { start, step } if field.ty.is_integer() => Some(format!(" ({start}, {}, ...)", start + step)),
            _ => None,
        };
        let word = |(field, data): (&Field, &Data)| {
            let (name, lengths) = (&field.name, lengths(field, data));
            let size = match (&field.shape, data) {
                (_, Data::Member(bits)) => return Some(format!("{name}={}", field.ty.show(*bits))),
                (Shape::Scalar, _) if field.access == Access::Out || field.record.is_some() => return None,
                (Shape::Scalar, _) => {
                    let bits = data.rows()[0].iter().rev().fold(0, |bits, byte| bits << 8 | u32::from(*byte));
                    return Some(format!("{name}={}", field.ty.show(bits)));
                }
                (Shape::Rows { .. }, _) => match (lengths.iter().min(), lengths.iter().max()) {
                    (Some(least), Some(most)) if least < most => format!("[{least}..={most}; {}]", lengths.len()),
                    (_, most) => format!("[{}; {}]", most.unwrap_or(&0), lengths.len()),
                },
                _ => lengths[0].to_string(),
            };
            Some(format!("{name}.len={size}{}", fill(field).unwrap_or_default()))
        };
        let words: Vec<String> = signature.fields.iter().zip(fields).filter_map(word).collect();
        let mean = (launches.len() > 1).then(|| format!("; the mean of {} launches", launches.len()));
        words.join(" ") + &mean.unwrap_or_default()
    }
}
