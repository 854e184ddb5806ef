// The top of the supervisor's stack. The section stays empty, so that the stack counts as no code's bytes.
.section .bss.supervisor_stack, "aw"
.align 8
.weak __supervisor_base
.set __supervisor_base, . + STACK_BYTES
