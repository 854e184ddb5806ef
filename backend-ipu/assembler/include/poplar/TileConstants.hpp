// A stand-in for the Poplar SDK's header of this name. A field's MASK is not shifted.
// The assembler defines CTXT_WORKERS, TMEM_ELEMSIZE, TMEM_REGION0_BASE_ADDR, TMEM_REGION1_BASE_ADDR, TMEM_SIZE and
// CSR_W_REPEAT_COUNT__VALUE__MASK ahead of this text, from its description of the target.
#pragma once

#define TMEM_BASE_ADDR TMEM_REGION0_BASE_ADDR
#define TMEM_BYTE_MAX_ADDRESS_WIDTH 21
#define TMEM_FULL_ADDRESS_MASK 0x1FFFFF
#define TEXCH_SYNCZONE_LOCAL 2

#define TFPU_FP32_TRUE 0xFFFFFFFF
#define TFPU_FP32_FALSE 0
#define TFPU_FP16_TRUE 0xFFFF
#define TFPU_FP16_FALSE 0
#define TFPU_ROUND_EVEN 0
#define TFPU_ROUND_POSINF 1
#define TFPU_ROUND_NEGINF 2
#define TFPU_ROUND_ZERO 3
#define TFPU_ROUND_AWAY 4

#define CSR_W_WSR__INDEX 1
#define CSR_W_WSR__CTXTID_M1__SHIFT 0
#define CSR_W_WSR__CTXTID_M1__MASK 7

#define CSR_W_FP_STS__INDEX 256
#define CSR_W_FP_STS__INV__SHIFT 0
#define CSR_W_FP_STS__INV__MASK 1
#define CSR_W_FP_STS__DIV0__SHIFT 1
#define CSR_W_FP_STS__DIV0__MASK 1
#define CSR_W_FP_STS__OFLO__SHIFT 2
#define CSR_W_FP_STS__OFLO__MASK 1

#define CSR_W_FP_CLR__INDEX 257
#define CSR_W_FP_CLR__INV__SHIFT 0
#define CSR_W_FP_CLR__INV__MASK 1
#define CSR_W_FP_CLR__DIV0__SHIFT 1
#define CSR_W_FP_CLR__DIV0__MASK 1
#define CSR_W_FP_CLR__OFLO__SHIFT 2
#define CSR_W_FP_CLR__OFLO__MASK 1
#define CSR_W_FP_CLR__ZAACC__SHIFT 3
#define CSR_W_FP_CLR__ZAACC__MASK 1

#define CSR_W_FP_CTL__INDEX 258
#define CSR_W_FP_CTL__INV__SHIFT 0
#define CSR_W_FP_CTL__INV__MASK 1
#define CSR_W_FP_CTL__DIV0__SHIFT 1
#define CSR_W_FP_CTL__DIV0__MASK 1
#define CSR_W_FP_CTL__OFLO__SHIFT 2
#define CSR_W_FP_CTL__OFLO__MASK 1
#define CSR_W_FP_CTL__RND__SHIFT 16
#define CSR_W_FP_CTL__RND__MASK 7
#define CSR_W_FP_CTL__ESR__SHIFT 19
#define CSR_W_FP_CTL__ESR__MASK 1
#define CSR_W_FP_CTL__NANOO__SHIFT 20
#define CSR_W_FP_CTL__NANOO__MASK 1

#define CSR_S_FP_ICTL__INDEX 32
#define CSR_S_FP_ICTL__INV__SHIFT 0
#define CSR_S_FP_ICTL__INV__MASK 1
#define CSR_S_FP_ICTL__DIV0__SHIFT 1
#define CSR_S_FP_ICTL__DIV0__MASK 1
#define CSR_S_FP_ICTL__OFLO__SHIFT 2
#define CSR_S_FP_ICTL__OFLO__MASK 1
#define CSR_S_FP_ICTL__RND__SHIFT 16
#define CSR_S_FP_ICTL__RND__MASK 7
#define CSR_S_FP_ICTL__ESR__SHIFT 19
#define CSR_S_FP_ICTL__ESR__MASK 1
#define CSR_S_FP_ICTL__NANOO__SHIFT 20
#define CSR_S_FP_ICTL__NANOO__MASK 1

#define CSR_S_CCCSLOAD__INDEX 80

#if __IPU_ARCH_VERSION__ >= 21
#define CSR_W_FP_NFMT__INDEX 265
#define CSR_W_FP_SCL__INDEX 266
#define CSR_S_FP_INFMT__INDEX 49
#define CSR_S_FP_ISCL__INDEX 51
#endif

// The values below are not public. They are distinct and in range, so that code that names them assembles.
#define TSTACC_P0 0
#define TISTACC_P0 0
#define TSTACC_P1 1
#define TISTACC_P1 1
#define TAMP_F16V4_E1_P0 0
#define TAMP_F16V4_E2_P0 8
#define TAMP_F16V4_E2_P1 9
#define TAMP_F16V4_E4_P0 16
#define TAMP_F16V4_E4_P1 17
#define TAMP_F16V4_E4_P2 18
#define TAMP_F16V4_E4_P3 19
#define TAMP_F32_E1_P0 0
#define TAMP_F32_E1_P1 1
#define TAMP_F32_E1_P2 2
#define TAMP_F32_E1_P3 3
#define TAMP_F32_E2_P0 8
#define TAMP_F32_E2_P1 9
#define TAMP_F32_E2_P2 10
#define TAMP_F32_E2_P3 11
#define TAMP_F32_E4_P0 16
#define TAMP_F32_E4_P1 17
#define TAMP_F32_E4_P2 18
#define TAMP_F32_E4_P3 19
#define TAMP_F32_E4_P4 20
#define TAMP_F32_E4_P5 21
#define TAMP_F32_E4_P6 22
#define TAMP_F32_E4_P7 23
#define TSLIC_F16V4_1x4_W0 0
#define TSLIC_F16V4_1x4_W1 1
