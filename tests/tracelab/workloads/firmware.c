// SPDX-License-Identifier: GPL-2.0
/* Cortex-M firmware with a timer, supervisor calls, and handlers that nest and tail-chain. */
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SYST_CSR REGISTER(0xe000e010)
#define SYST_RVR REGISTER(0xe000e014)
#define ICSR REGISTER(0xe000ed04)
#define SHPR3 REGISTER(0xe000ed20)
#define PENDSVSET (1u << 28)
#define PENDSV_LOWEST (0xffu << 16)
#define STACK_TOP 0x20008000
#define COUNTER REGISTER(0x20000000)

void reset(void);

__attribute__((noinline)) static uint32_t steps_to_one(uint32_t n)
{
	uint32_t steps = 0;

	for (; n > 1; steps++)
		n = n % 2 ? 3 * n + 1 : n / 2;
	return steps;
}

__attribute__((noinline)) static uint32_t mix(uint32_t n)
{
	switch (n % 6) {
	case 0:
		return steps_to_one(n);
	case 1:
		return n * n % 101;
	case 2:
		return steps_to_one(n + 5) + 7;
	case 3:
		return n ^ 0x55;
	case 4:
		return n << 3;
	default:
		return -n;
	}
}

static void low_overhead_loop(uint32_t turns)
{
#if __ARM_ARCH >= 8
	asm volatile("wls lr, %0, 2f\n1: nop\nle lr, 1b\n2:" : : "r"(turns) : "lr");
#else
	(void)turns;
#endif
}

static void on_call(void)
{
	ICSR = PENDSVSET;
}

static void on_pending(void)
{
	COUNTER += steps_to_one(COUNTER % 16);
}

static void on_tick(void)
{
	if (++COUNTER % 4 == 0)
		ICSR = PENDSVSET;
}

void reset(void)
{
	SHPR3 = PENDSV_LOWEST;
	SYST_RVR = 150;
	SYST_CSR = 7;
	for (uint32_t i = 0; i < 200; i++) {
		COUNTER += mix(i);
		low_overhead_loop(i % 4);
		if (i % 16 == 0)
			asm volatile("svc 0");
	}
	SYST_CSR = 0;
	/* Semihosting's call to exit. */
	asm volatile("movs r0, #0x18\nldr r1, =0x20026\nb 1f\n1: bkpt 0xab" : : : "r0", "r1");
}

__attribute__((section(".vectors"), used)) static void (*const vectors[16])(void) = {
	(void (*)(void))STACK_TOP, reset, [11] = on_call, [14] = on_pending, on_tick
};
