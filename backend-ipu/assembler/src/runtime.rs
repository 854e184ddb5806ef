//! Stand-ins for what compiled C++ needs of Poplar's run-time. Each is linked only if no file defines its symbols.

use crate::object::{Binding, Object};
use crate::{Options, Source};
use codelet_ir::target::Target;
use codelet_machine::image::Image;

/// What the names of the stand-ins start with.
pub const FOLDER: &str = "<run-time>/";
const LEAST_STACK_BYTES: u32 = 1024;
/// One more than this is the most that the `cmpult` of a stack check can hold.
const MOST_CHECKED_BYTES: u32 = 0xFFFE;

/// The supervisor's stack lies past all data, so it comes last.
const FILES: [(&str, &[&str], &str); 4] = [
    ("memset.S", &["memset"], include_str!("../runtime/memset.S")),
    ("memcpy.S", &["memcpy", "memmove"], include_str!("../runtime/memcpy.S")),
    (
        "stack_overflow.S",
        &["_stackoverflow", "__worker_stack_max_growth_plus_one", "__supervisor_stack_max_growth_plus_one"],
        include_str!("../runtime/stack_overflow.S"),
    ),
    ("supervisor_stack.S", &[Image::SUPERVISOR_BASE], include_str!("../runtime/supervisor_stack.S")),
];

pub fn stand_ins(objects: &[Object]) -> Vec<Source> {
    let exports = |object: &Object, name| {
        object.symbols.find_defined(name).is_some_and(|index| object.symbols.all[index].binding != Binding::Local)
    };
    let is_missing = |&name: &&'static str| {
        objects.iter().any(|object| object.symbols.lacks(name)) && !objects.iter().any(|object| exports(object, name))
    };
    let needed = FILES.iter().filter(|(_, symbols, _)| symbols.iter().any(is_missing));
    needed.map(|(name, _, text)| Source::new(format!("{FOLDER}{name}"), *text)).collect()
}

/// For assembling the stand-ins, which the user's macros must not change.
pub fn options(stack: u32, target: Target) -> Options {
    let defines = [("STACK_BYTES", stack), ("CHECKED_BYTES", stack.min(MOST_CHECKED_BYTES))];
    Options {
        target,
        defines: defines.map(|(name, value)| (name.into(), value.to_string())).into(),
        ..Options::default()
    }
}

/// Enough for every frame that `popc` has listed to be open at once, and for any usage that is declared.
pub fn default_stack_bytes(objects: &[Object]) -> u32 {
    let lists = objects.iter().flat_map(|object| &object.sections).filter(|section| section.name == ".stack_sizes");
    let frames = lists.flat_map(|section| frame_sizes(&section.data)).fold(0, u32::saturating_add);
    let declared = objects.iter().flat_map(|object| object.stack_usage.values().copied());
    declared.fold(frames, u32::max).clamp(LEAST_STACK_BYTES, 1 << 20).next_multiple_of(8)
}

/// Each entry of `.stack_sizes` is a function's address, then its frame as a ULEB128.
fn frame_sizes(mut entries: &[u8]) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let size = entries.get(4..)?;
        let (size, rest) = size.split_at(size.iter().position(|byte| byte & 0x80 == 0)? + 1);
        entries = rest;
        Some(size.iter().rev().fold(0, |high: u32, byte| high.saturating_mul(128) | u32::from(byte & 0x7F)))
    })
}
