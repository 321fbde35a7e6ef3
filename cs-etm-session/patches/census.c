// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/patches/census.h"

#include <pthread.h>

/* Pieces are read in rounds, which start small because at first nearly all excerpts are new. */
#define FIRST_ROUND_BYTES (64u << 10)
#define MAX_ROUND_BYTES (8u << 20)
#define MAX_ROUND_PIECES 4096
#define BYTES_PER_THREAD (128u << 10)

/* Past these, an excerpt is kept only if it starts at a new address, and past twice these not at all. */
#define AMPLE_EXCERPTS (1u << 20)
#define AMPLE_WORDS (1u << 22)

#define REPEATED 2ull /* in a slot of the table; the other bits are the hash's */

struct round_piece {
	uint32_t source;
	byte_array bytes;
	struct excerpt_list news; /* those that had not run twice before this round */
	int err;
};

struct sifter {
	struct round *round;
	struct excerpt_memo *memo;
	pthread_t thread;
};

struct round {
	struct piece_sink sink;
	struct census *census;
	unsigned int nr_threads;
	struct sifter sifters[MAX_ROUND_BYTES / BYTES_PER_THREAD];
	ARRAY(struct round_piece) pieces; /* those past @nr_pieces are spare */
	size_t nr_pieces, bytes, limit;
	atomic_size_t next;
};

static uint64_t *slot_of(const struct census *census, uint64_t hash)
{
	size_t i = hash >> (64 - __builtin_ctzll(census->room));

	while (census->hashes[i] && (census->hashes[i] ^ hash) & ~REPEATED)
		i = (i + 1) & (census->room - 1);
	return &census->hashes[i];
}

bool census__is_repeated(const struct census *census, const struct excerpt *excerpt)
{
	return *slot_of(census, excerpt__hash(excerpt)) & REPEATED;
}

static int grow_table(struct census *census)
{
	uint64_t *old = census->hashes;
	size_t old_room = census->room, room = old_room ? 2 * old_room : 4096;
	uint64_t *bigger = calloc(room, sizeof(*bigger));

	if (!bigger)
		return -ENOMEM;
	census->hashes = bigger;
	census->room = room;
	for (size_t i = 0; i < old_room; i++)
		if (old[i])
			*slot_of(census, old[i]) = old[i];
	free(old);
	return 0;
}

static int excerpt_list__add(struct excerpt_list *list, const struct excerpt *excerpt,
			     uint32_t source)
{
	size_t nr_words = excerpt__nr_words(excerpt);

	if (array__reserve(&list->words, nr_words) ||
	    array__push(&list->items, (struct kept_excerpt){ *excerpt, list->words.nr, source }))
		return -ENOMEM;
	for (size_t i = 0; i < nr_words; i++)
		list->words.items[list->words.nr++] = excerpt->atoms[i];
	return 0;
}

static void excerpt_list__free(struct excerpt_list *list)
{
	array__free(&list->items);
	array__free(&list->words);
}

static bool is_ample(const struct census *census, size_t times)
{
	return census->distinct.items.nr >= times * AMPLE_EXCERPTS ||
	       census->distinct.words.nr >= times * AMPLE_WORDS;
}

static int count(struct census *census, const struct excerpt *excerpt, uint32_t source)
{
	uint64_t hash = excerpt__hash(excerpt), *slot = slot_of(census, hash);
	struct map_entry *start;

	if (*slot) {
		*slot |= REPEATED;
		return 0;
	}
	if (is_ample(census, map__find(&census->starts, excerpt->start, 0) ? 1 : 2))
		return 0;
	*slot = hash & ~REPEATED;
	start = map__insert(&census->starts, excerpt->start, 0);
	if (!start || excerpt_list__add(&census->distinct, excerpt, source))
		return -ENOMEM;
	start->value |= !excerpt->enters;
	return 2 * ++census->nr_hashes > census->room ? grow_table(census) : 0;
}

/*
 * On any thread: the census does not change meanwhile. A thread takes its pieces in order, so what its
 * memo passes over is among the news of an earlier piece.
 */
static int sift(const struct census *census, struct round_piece *piece, struct excerpt_memo *memo)
{
	const struct surveyed_source *source = &census->sources.items[piece->source];
	struct excerpt_reader reader;
	struct excerpt excerpt;

	piece->news.items.nr = piece->news.words.nr = 0;
	excerpt_reader__init(&reader, &source->config, source->lowest_level, piece->bytes.items,
			     piece->bytes.nr);
	reader.memo = memo;
	while (excerpt_reader__next(&reader, &excerpt))
		if (!census__is_repeated(census, &excerpt) &&
		    excerpt_list__add(&piece->news, &excerpt, piece->source))
			return -ENOMEM;
	return 0;
}

static void *sift_pieces(void *argument)
{
	struct sifter *sifter = argument;
	struct round *round = sifter->round;

	if (!sifter->memo)
		sifter->memo = calloc(1, sizeof(*sifter->memo));
	for (size_t i; (i = atomic_fetch_add(&round->next, 1)) < round->nr_pieces;)
		round->pieces.items[i].err =
			sift(round->census, &round->pieces.items[i], sifter->memo);
	return NULL;
}

static void sift_on_all_threads(struct round *round)
{
	size_t wanted = min_u64(round->nr_threads, round->bytes / BYTES_PER_THREAD), nr = 1;
	struct sifter *sifters = round->sifters;

	atomic_store(&round->next, 0);
	for (; nr < min_u64(wanted, ARRAY_SIZE(round->sifters)); nr++) {
		sifters[nr].round = round;
		if (pthread_create(&sifters[nr].thread, NULL, sift_pieces, &sifters[nr]))
			break;
	}
	sifters->round = round;
	sift_pieces(sifters);
	while (--nr)
		pthread_join(sifters[nr].thread, NULL);
}

static int finish_round(struct round *round)
{
	struct census *census = round->census;
	int err = 0;

	sift_on_all_threads(round);
	for (size_t i = 0; i < round->nr_pieces && !err; i++) {
		const struct round_piece *piece = &round->pieces.items[i];

		err = piece->err;
		for (size_t j = 0; j < piece->news.items.nr && !err; j++) {
			struct excerpt excerpt =
				excerpt_list__get(&piece->news, &piece->news.items.items[j]);

			err = count(census, &excerpt, piece->source);
		}
	}
	round->nr_pieces = round->bytes = 0;
	round->limit = min_u64(round->limit + round->limit / 2, MAX_ROUND_BYTES);
	return err || !census->has_enough ? err : census->has_enough(census);
}

static int take_piece(struct piece_sink *sink, uint32_t source, byte_array *bytes)
{
	struct round *round = container_of(sink, struct round, sink);
	struct round_piece *piece;

	if (round->nr_pieces == round->pieces.nr &&
	    array__push(&round->pieces, (struct round_piece){}))
		return -ENOMEM;
	piece = &round->pieces.items[round->nr_pieces++];
	piece->source = source;
	round->bytes += bytes->nr;
	/* A small piece is copied, so that thousands of them do not each hold a large buffer. */
	if (bytes->nr > bytes->room / 4) {
		byte_array spare = piece->bytes;

		piece->bytes = *bytes;
		*bytes = spare;
	} else {
		piece->bytes.nr = 0;
		if (array__reserve(&piece->bytes, bytes->nr))
			return -ENOMEM;
		memcpy(piece->bytes.items, bytes->items, bytes->nr);
		piece->bytes.nr = bytes->nr;
	}
	if (round->bytes < round->limit && round->nr_pieces < MAX_ROUND_PIECES)
		return 0;
	return finish_round(round);
}

int census__take(struct census *census, const struct machine *machine, const fragment_array *plan,
		 unsigned int nr_threads)
{
	struct round round = { .sink = { take_piece, &census->sources },
			       .census = census,
			       .nr_threads = nr_threads,
			       .limit = FIRST_ROUND_BYTES };
	int err = grow_table(census) ?: pieces__read(machine, plan, &round.sink);

	if (err >= 0 && round.nr_pieces)
		err = finish_round(&round);
	array_for_each(piece, &round.pieces) {
		array__free(&piece->bytes);
		excerpt_list__free(&piece->news);
	}
	array__free(&round.pieces);
	for (size_t i = 0; i < ARRAY_SIZE(round.sifters); i++)
		free(round.sifters[i].memo);
	return err == PIECES_STOP ? 0 : err;
}

void census__free(struct census *census)
{
	array__free(&census->sources);
	excerpt_list__free(&census->distinct);
	map__free(&census->starts);
	free(census->hashes);
}
