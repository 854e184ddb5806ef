//! Plants faults in finished code, for the tests which show that a check can fail.

use codelet_ir::isa::Instr;
use codelet_ir::vliw::Item;

fn instrs(items: &mut [Item]) -> Vec<&mut Instr> {
    let bundles = items.iter_mut().flat_map(|item| match item {
        Item::Bundle(bundle) => std::slice::from_mut(bundle),
        Item::Repeat(repeat) => &mut repeat.body[..],
        _ => &mut [],
    });
    bundles.flat_map(|bundle| bundle.ops_mut()).map(|op| &mut op.instr).filter(|instr| !instr.is_nop()).collect()
}

/// Each instruction that `spoil` changes, with the code in which it has. It gives `None` to leave one alone.
pub fn with_each_fault(items: &[Item], spoil: impl Fn(&Instr) -> Option<Instr>) -> Vec<(String, Vec<Item>)> {
    let plant = |index: usize| {
        let mut faulty = items.to_vec();
        let instr = instrs(&mut faulty).swap_remove(index);
        let spoilt = spoil(instr)?;
        Some((std::mem::replace(instr, spoilt).to_string(), faulty))
    };
    (0..instrs(&mut items.to_vec()).len()).filter_map(plant).collect()
}
