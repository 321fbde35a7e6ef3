// SPDX-License-Identifier: GPL-2.0
// Leaves functions by longjmp, throw and tail call. probe() prints its true callers, up to main.
#include <csetjmp>
#include <cstdio>

#define APART __attribute__((noipa))

static volatile int sink;
static void *outermost;
static jmp_buf *target;

extern "C" APART void probe(void)
{
	for (void **frame = (void **)__builtin_frame_address(0); frame != outermost;
	     frame = (void **)frame[0])
		printf("%lx ", (unsigned long)frame[1]);
	puts("");
	sink = 0;
}

namespace escape
{
struct cleanup {
	~cleanup()
	{
		probe();
		sink = 0;
	}
};

APART void jump_from(int depth)
{
	if (!depth)
		longjmp(*target, 1);
	if (depth > 0)
		jump_from(depth - 1);
	sink = 0;
}

// As an interpreter's protected calls do, each nested one catches a jump of its own.
APART void protect(int nesting)
{
	jmp_buf here, *outer = target;

	target = &here;
	if (!setjmp(here)) {
		if (nesting)
			protect(nesting - 1);
		jump_from(3);
	}
	target = outer;
	probe();
	sink = 0;
}

APART void throw_from(int depth)
{
	cleanup on_the_way;

	if (!depth)
		throw depth;
	if (depth > 0)
		throw_from(depth - 1);
}

APART void pass_on(int depth)
{
	throw_from(depth);
	sink = 0;
}

APART void catch_it(int depth)
{
	try {
		pass_on(depth);
	} catch (int) {
		probe();
	}
	probe();
	sink = 0;
}

APART void hand_over(int depth)
{
	catch_it(depth);
}
}

int main()
{
	outermost = __builtin_frame_address(0);
	escape::protect(2);
	probe();
	escape::hand_over(2);
	probe();
	return 0;
}
