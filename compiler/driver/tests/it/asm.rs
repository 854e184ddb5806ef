//! `asm`.

use crate::support::Folder;

#[test]
fn files_are_linked_with_their_includes_and_macros() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("include")).unwrap();
    folder.write("include/step.h", "#define STEP (2 * HALF)\n");
    folder.write("main.S", "#include \"step.h\"\n.text\n.globl start\nstart:\n  add $m0, $m0, STEP\n  bri finish\n");
    folder.write("finish.S", ".text\n.globl finish\nfinish:\n  exitz $mzero\n");
    let listing = folder.succeeds("asm main.S finish.S -I include -D HALF=3 --list");
    assert!(listing.contains("add $m0, $m0, 6") && listing.contains("finish.S:4"), "{listing}");
    folder.fails("asm main.S -I include -D HALF=3", 1, &["main.S:6", "`finish`"]);
    assert_eq!(folder.succeeds("asm main.S -I include -D HALF=3 -c"), "");
    folder.fails("asm main.S finish.S", 1, &["main.S:1", "step.h"]);
    folder.fails("asm absent.S", 1, &["absent.S"]);
}
