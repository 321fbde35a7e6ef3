// SPDX-License-Identifier: GPL-2.0
/* Templates, constructors, virtual calls and a function that is local to its file. */
namespace shapes
{
struct Shape {
	virtual int area(int scale) const = 0;
};

struct Square : Shape {
	int side;

	__attribute__((noinline)) Square(int length) : side(length)
	{
	}

	__attribute__((noinline)) int area(int scale) const override
	{
		return side * side * scale;
	}
};

template <typename T> inline T larger(T a, T b)
{
	return a % 3 > b % 5 ? a * 7 : b + 1;
}
}

__attribute__((noinline)) static int measure(const shapes::Shape *volatile *shape, int scale)
{
	return shapes::larger((*shape)->area(scale), scale);
}

volatile long total;

int main(int argc, char **)
{
	for (int i = 0; i < 500; i++) {
		shapes::Square square(i + argc);
		const shapes::Shape *volatile shape = &square;

		total += shapes::larger<long>(measure(&shape, i), total % 100);
	}
	return 0;
}
