//! Compares and checksums the outputs of runs. NaNs count by class, and the padding of records not at all.

use codelet_ir::signature::Signature;
use codelet_ir::types::Type;
use codelet_runtime::engine::Output;
use codelet_runtime::fields::{parts, scalars, written};
use codelet_runtime::number::value;

use crate::case::Tolerance;

fn canonical(ty: Type, bits: u32) -> u32 {
    if ty.is_nan(bits) { ty.mask() } else { bits }
}

pub fn agree(ty: Type, expected: u32, actual: u32, tolerance: Option<&Tolerance>) -> bool {
    canonical(ty, expected) == canonical(ty, actual)
        || ty.is_float() && tolerance.is_some_and(|tolerance| tolerance.allows(value(ty, expected), value(ty, actual)))
}

/// Such as "`y[3]` is 1.5 (0x3e00), but the interpreter gives 2.0 (0x4000)".
pub fn describe(place: &str, ty: Type, expected: u32, actual: u32) -> String {
    let show = |bits: u32| format!("{} ({bits:#x})", ty.show(bits));
    format!("{place} is {}, but the interpreter gives {}", show(actual), show(expected))
}

/// Names the first scalar in which `actual` differs, and counts the others of its field.
pub fn first(
    signature: &Signature,
    expected: &Output,
    actual: &Output,
    tolerance: Option<&Tolerance>,
) -> Option<String> {
    for ((field, expected), (_, actual)) in written(signature, &expected.fields).zip(written(signature, &actual.fields))
    {
        if expected == actual {
            continue;
        }
        let parts = parts(field);
        let pairs = scalars(field, &parts, expected).zip(scalars(field, &parts, actual));
        let mut wrong =
            pairs.filter(|(expected, actual)| !agree(expected.part.ty, expected.bits, actual.bits, tolerance));
        if let Some((expected, actual)) = wrong.next() {
            let text = describe(&format!("`{}`", expected.path(field)), expected.part.ty, expected.bits, actual.bits);
            return Some(match wrong.count() {
                0 => text,
                others => format!("{text}; {others} more of `{}` differ", field.name),
            });
        }
    }
    let (ty, expected, actual) = (signature.result_type()?, expected.result?, actual.result?);
    (!agree(ty, expected, actual, tolerance)).then(|| describe("the result", ty, expected, actual))
}

/// The scalars of each written field, and last any result, each under its name.
pub fn values(signature: &Signature, output: &Output) -> Vec<(String, Vec<(Type, u32)>)> {
    let fields = written(signature, &output.fields).map(|(field, data)| {
        let parts = parts(field);
        (field.name.clone(), scalars(field, &parts, data).map(|scalar| (scalar.part.ty, scalar.bits)).collect())
    });
    let result = signature.result_type().zip(output.result).map(|result| ("return".to_string(), vec![result]));
    fields.chain(result).collect()
}

/// The CRC-32 of the outputs of a case's launches, less those that repeat the launch before.
#[derive(Clone, Debug, Default)]
pub struct Checksum {
    hasher: crc32fast::Hasher,
    last: Vec<u8>,
}

impl Checksum {
    pub fn add(&mut self, signature: &Signature, output: &Output) {
        let scalars = values(signature, output).into_iter().flat_map(|(_, scalars)| scalars);
        let bytes: Vec<u8> = scalars
            .flat_map(|(ty, bits)| canonical(ty, bits).to_le_bytes().into_iter().take(ty.size() as usize))
            .collect();
        if bytes != self.last {
            self.hasher.update(&bytes);
            self.last = bytes;
        }
    }

    pub fn finish(self) -> String {
        format!("{:08x}", self.hasher.finalize())
    }
}
