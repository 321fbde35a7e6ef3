// SPDX-License-Identifier: GPL-2.0
/* A line is "ADDRESS TYPE NAME", and in kallsyms perhaps a tab and "[MODULE]". */
#include "cs-etm-input/kernel/kallsyms.h"

#include <unistd.h>

#include "cs-etm-input/images/blob.h"

#define MAX_SIZE (256u << 20)
#define READ_SIZE (64u << 10)

/* /proc gives no size, so this reads up to the end. */
static int read_all(struct kallsyms *list, int fd, uint64_t expected)
{
	ssize_t got = 1;

	if (expected > MAX_SIZE)
		return -EFBIG;
	for (size_t more = expected + READ_SIZE; got; more = READ_SIZE / 2) {
		if (list->text.nr > MAX_SIZE)
			return -EFBIG;
		if (array__reserve(&list->text, more))
			return -ENOMEM;
		got = read(fd, list->text.items + list->text.nr,
			   list->text.room - list->text.nr - 1);
		if (got < 0)
			return -errno;
		list->text.nr += got;
	}
	list->text.items[list->text.nr] = '\0';
	return 0;
}

int kallsyms__read(struct kallsyms *list, const char *path)
{
	uint64_t size = 0;
	int fd = open_regular_file(path, &size), err;

	if (fd < 0)
		return fd;
	err = read_all(list, fd, size);
	close(fd);
	if (err)
		kallsyms__free(list);
	return err;
}

void kallsyms__free(struct kallsyms *list)
{
	array__free(&list->text);
	array__free(&list->own);
	array__free(&list->others);
}

/* Parsing leaves a NUL after each name. */
static bool ends_name(char c)
{
	return (unsigned char)c <= ' ';
}

/* Returns where the name of the line at @line starts, or NULL if it has none. */
static const char *read_symbol(const char *line, struct kernel_symbol *symbol)
{
	const char *at = line;

	for (symbol->address = 0;; at++) {
		unsigned int digit = *at - '0', letter = (*at | 0x20) - 'a';

		if (digit > 9 && letter > 5)
			break;
		symbol->address = symbol->address << 4 | (digit > 9 ? letter + 10 : digit);
	}
	if (at == line || at[0] != ' ' || ends_name(at[1]) || at[2] != ' ' || ends_name(at[3]))
		return NULL;
	symbol->type = at[1];
	symbol->name = at + 3;
	return symbol->name;
}

bool kallsyms__find(const struct kallsyms *list, const char *name, uint64_t *address)
{
	const char *text = list->text.items, *end = text + list->text.nr;
	size_t length = strlen(name);

	for (const char *at = text; length && (at = memmem(at, end - at, name, length)); at++) {
		struct kernel_symbol symbol;
		const char *line = at;

		if (at == text || at[-1] != ' ' || !ends_name(at[length]))
			continue;
		while (line > text && at - line < 32 && line[-1] && line[-1] != '\n')
			line--;
		if (read_symbol(line, &symbol) == at) {
			*address = symbol.address;
			return true;
		}
	}
	return false;
}

static int by_address(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return compare_u64(a->address, b->address) ?:
		       compare_u64((uintptr_t)a->name, (uintptr_t)b->name);
}

static void kernel_symbols__sort(kernel_symbols *symbols)
{
	size_t i = 1;

	while (i < symbols->nr && symbols->items[i - 1].address <= symbols->items[i].address)
		i++;
	if (i < symbols->nr)
		array__sort(symbols, by_address);
}

int kallsyms__parse(struct kallsyms *list)
{
	char *line = list->text.items, *end = line + list->text.nr;

	if (list->parsed)
		return 0;
	list->parsed = true;
	for (char *next; line < end; line = next + 1) {
		struct kernel_symbol symbol;
		char *after;

		next = memchr(line, '\n', end - line) ?: end;
		if (!read_symbol(line, &symbol))
			continue;
		after = line + (symbol.name - line) + strcspn(symbol.name, " \t\r\n");
		if (array__push(after < next && after[1] == '[' ? &list->others : &list->own,
				symbol))
			return -ENOMEM;
		*after = '\0';
	}
	kernel_symbols__sort(&list->own);
	kernel_symbols__sort(&list->others);
	return 0;
}
