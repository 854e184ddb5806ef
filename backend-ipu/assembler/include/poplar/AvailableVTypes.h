// A stand-in for the Poplar SDK's header of this name: the vector layouts that the target has.
#pragma once

#define VECTOR_AVAIL_SHORT_SPAN 1
#define VECTOR_AVAIL_SCALED_PTR128 1

#if __IPU_ARCH_VERSION__ == 1
#define VECTOR_AVAIL_SCALED_PTR32 1
#define VECTOR_AVAIL_SCALED_PTR64 1
#define VECTORLIST_AVAIL_DELTAN 1
#else
#define VECTORLIST_AVAIL_DELTANELEMENTS 1
#endif
