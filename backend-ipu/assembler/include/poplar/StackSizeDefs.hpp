// A stand-in for the Poplar SDK's header of this name.
#pragma once

#define FUNCTION_IS_WORKER "ax"

// All the stack that a function, or the code of a section, needs.
.macro DEF_STACK_USAGE bytes, name
  .codelet_stack_usage \bytes, \name
.endm

// A function's own frame, which says nothing of the total.
.macro DEF_STACK_SIZE_OWN bytes, name
.endm
