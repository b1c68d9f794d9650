//go:build !purego

#include "textflag.h"

// ADD_INPUT adds one input's contribution to a panel of 32 sums.
#define ADD_INPUT(input, weights, a, b, c, d) \
	VBROADCASTSS input(BX), Y8             \
	VFMADD231PS  (weights+0)(SI), Y8, a    \
	VFMADD231PS  (weights+32)(SI), Y8, b   \
	VFMADD231PS  (weights+64)(SI), Y8, c   \
	VFMADD231PS  (weights+96)(SI), Y8, d

// func affineAVX2(dst, packed, x []float32)
//
// Even and odd inputs have sums of their own, so that eight multiply-adds are in flight.
TEXT ·affineAVX2(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), DX
	MOVQ packed_base+24(FP), SI
	JMP  more

panel:
	VMOVUPS (SI), Y0
	VMOVUPS 32(SI), Y1
	VMOVUPS 64(SI), Y2
	VMOVUPS 96(SI), Y3
	VXORPS  Y4, Y4, Y4
	VXORPS  Y5, Y5, Y5
	VXORPS  Y6, Y6, Y6
	VXORPS  Y7, Y7, Y7
	ADDQ    $128, SI
	MOVQ    x_base+48(FP), BX
	MOVQ    x_len+56(FP), CX
	JMP     pairs

pair:
	ADD_INPUT(0, 0, Y0, Y1, Y2, Y3)
	ADD_INPUT(4, 128, Y4, Y5, Y6, Y7)
	ADDQ $8, BX
	ADDQ $256, SI

pairs:
	SUBQ  $2, CX
	JGE   pair
	TESTQ $1, CX
	JZ    store
	ADD_INPUT(0, 0, Y0, Y1, Y2, Y3)
	ADDQ  $128, SI

store:
	VADDPS  Y4, Y0, Y0
	VADDPS  Y5, Y1, Y1
	VADDPS  Y6, Y2, Y2
	VADDPS  Y7, Y3, Y3
	VMOVUPS Y0, (DI)
	VMOVUPS Y1, 32(DI)
	VMOVUPS Y2, 64(DI)
	VMOVUPS Y3, 96(DI)
	ADDQ    $128, DI

more:
	SUBQ $32, DX
	JGE  panel
	VZEROUPPER
	RET

DATA consts<>+0(SB)/4, $0x42a00000  // 80
DATA consts<>+4(SB)/4, $0xc2a00000  // -80
DATA consts<>+8(SB)/4, $0x3fb8aa3b  // 1/ln 2
DATA consts<>+12(SB)/4, $0x3f317218 // ln 2, rounded
DATA consts<>+16(SB)/4, $0xb102e308 // what that rounding left over
DATA consts<>+20(SB)/4, $0x3f800000 // 1
DATA consts<>+24(SB)/4, $0x3f000000 // 1/2!
DATA consts<>+28(SB)/4, $0x3e2aaaab // 1/3!
DATA consts<>+32(SB)/4, $0x3d2aaaab // 1/4!
DATA consts<>+36(SB)/4, $0x3c088889 // 1/5!
DATA consts<>+40(SB)/4, $0x3ab60b61 // 1/6!
DATA consts<>+44(SB)/4, $0x39500d01 // 1/7!
GLOBL consts<>(SB), RODATA|NOPTR, $48

// func expm1AVX2(dst, x []float32, scale float32)
//
// With x = n ln 2 + r, exp(x) - 1 = 2^n (exp(r) - 1) + (2^n - 1). As |r| < 0.35, seven terms
// of Taylor's series give exp(r) - 1 to the precision of a float32.
TEXT ·expm1AVX2(SB), NOSPLIT, $0-52
	MOVQ         dst_base+0(FP), DI
	MOVQ         x_base+24(FP), SI
	MOVQ         x_len+32(FP), CX
	VBROADCASTSS scale+48(FP), Y3
	VBROADCASTSS consts<>+0(SB), Y4
	VBROADCASTSS consts<>+4(SB), Y5
	VBROADCASTSS consts<>+8(SB), Y6
	VBROADCASTSS consts<>+12(SB), Y7
	VBROADCASTSS consts<>+16(SB), Y8
	VBROADCASTSS consts<>+20(SB), Y9
	VBROADCASTSS consts<>+24(SB), Y10
	VBROADCASTSS consts<>+28(SB), Y11
	VBROADCASTSS consts<>+32(SB), Y12
	VBROADCASTSS consts<>+36(SB), Y13
	VBROADCASTSS consts<>+40(SB), Y14
	JMP          more

eight:
	VMULPS       (SI), Y3, Y0
	VMINPS       Y0, Y4, Y0             // in this order of operands, NaN stays NaN
	VMAXPS       Y0, Y5, Y0
	VMULPS       Y6, Y0, Y1
	VROUNDPS     $0, Y1, Y1             // n
	VFNMADD231PS Y7, Y1, Y0
	VFNMADD231PS Y8, Y1, Y0             // r
	VBROADCASTSS consts<>+44(SB), Y2
	VFMADD213PS  Y14, Y0, Y2
	VFMADD213PS  Y13, Y0, Y2
	VFMADD213PS  Y12, Y0, Y2
	VFMADD213PS  Y11, Y0, Y2
	VFMADD213PS  Y10, Y0, Y2
	VFMADD213PS  Y9, Y0, Y2
	VMULPS       Y0, Y2, Y2             // exp(r) - 1
	VCVTPS2DQ    Y1, Y1
	VPSLLD       $23, Y1, Y1
	VPADDD       Y9, Y1, Y1             // 2^n: n added to the exponent of 1
	VSUBPS       Y9, Y1, Y0
	VFMADD231PS  Y1, Y2, Y0
	VMOVUPS      Y0, (DI)
	ADDQ         $32, SI
	ADDQ         $32, DI

more:
	SUBQ $8, CX
	JGE  eight
	VZEROUPPER
	RET
