//! Stand-ins for the Poplar SDK's headers, so that no SDK is needed. A file found through `-I` wins over these.

use codelet_ir::target::Target;

pub fn built_in(name: &str, target: Target) -> Option<String> {
    Some(match name {
        "poplar/StackSizeDefs.hpp" => include_str!("../include/poplar/StackSizeDefs.hpp").into(),
        "poplar/AvailableVTypes.h" => include_str!("../include/poplar/AvailableVTypes.h").into(),
        "poplar/TileConstants.hpp" => target_constants(target) + include_str!("../include/poplar/TileConstants.hpp"),
        "arch/gc_tile_defines.h" => include_str!("../include/arch/gc_tile_defines.h").into(),
        _ => return None,
    })
}

fn target_constants(target: Target) -> String {
    let constants = [
        ("CTXT_WORKERS", Target::WORKERS),
        ("TMEM_ELEMSIZE", Target::BANK_BYTES),
        ("TMEM_REGION0_BASE_ADDR", target.plain_region().start),
        ("TMEM_REGION1_BASE_ADDR", target.interleaved_region().start),
        ("TMEM_SIZE", target.memory().len() as u32),
        ("CSR_W_REPEAT_COUNT__VALUE__MASK", target.max_repeat_count()),
    ];
    constants.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect()
}
