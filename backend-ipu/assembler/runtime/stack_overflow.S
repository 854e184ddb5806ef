// The limits that `popc` checks each frame against, and where it goes when one is passed.
.weak __worker_stack_max_growth_plus_one, __supervisor_stack_max_growth_plus_one, _stackoverflow
.set __worker_stack_max_growth_plus_one, CHECKED_BYTES + 1
.set __supervisor_stack_max_growth_plus_one, CHECKED_BYTES + 1

.section .text._stackoverflow, "ax"
_stackoverflow:
    trap 0
