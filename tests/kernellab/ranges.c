// SPDX-License-Identifier: GPL-2.0
/*
 * ranges FILE START SIZE EVENT IP TID
 *
 * Joins the samples of EVENT, among the SIZE bytes of records at START, into ranges as truth.py has
 * them. IP and TID say which words of a sample those are.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define SAMPLE 9
#define AUXTRACE 71

int main(int argc, char **argv)
{
	struct {
		uint64_t start;
		uint32_t length, tid;
	} range = { 0 };
	uint64_t start, size, event, ip, tid;
	const uint64_t *words;

	if (argc != 7)
		return 2;
	start = strtoull(argv[2], NULL, 0);
	size = strtoull(argv[3], NULL, 0);
	event = strtoull(argv[4], NULL, 0);
	ip = strtoull(argv[5], NULL, 0);
	tid = strtoull(argv[6], NULL, 0);
	words = mmap(NULL, start + size, PROT_READ, MAP_SHARED, open(argv[1], O_RDONLY), 0);
	if (words == MAP_FAILED)
		return 1;
	for (uint64_t at = start / 8; at < (start + size) / 8;) {
		const uint64_t *record = words + at;

		if (!(record[0] >> 51))
			return 1;
		at += (record[0] >> 51) + ((uint32_t)record[0] == AUXTRACE ? record[1] / 8 : 0);
		if ((uint32_t)record[0] != SAMPLE || record[1] != event)
			continue;
		if (record[ip] != range.start + 4ull * range.length ||
		    record[tid] >> 32 != range.tid) {
			fwrite(&range, sizeof(range), !!range.length, stdout);
			range.start = record[ip];
			range.length = 0;
			range.tid = record[tid] >> 32;
		}
		range.length++;
	}
	fwrite(&range, sizeof(range), !!range.length, stdout);
	return fclose(stdout) != 0;
}
