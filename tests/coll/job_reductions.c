/*
 * Reductions combine in rank order, and give the same bits on every rank and by every call.
 */
// job: -n 1
// job: -n 2
// job: -n 7
// job: -n 9
#include "coll/both_ways.h"

#include <stdint.h>

enum {
    MOST_RANKS = 16,
    LONGEST = 80003
};

/* The map x -> scale * x + shift. Composing maps is associative, and does not commute. */
struct map {
    uint32_t scale, hole, shift;
};

static MPI_Datatype map_type;
static MPI_Op compose_op;
static struct map *out, *in;

static struct map composed(struct map first, struct map then)
{
    return (struct map){then.scale * first.scale, then.hole, then.scale * first.shift + then.shift};
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the prototype */
static void compose(void *first, void *then, int *count, MPI_Datatype *type)
{
    CHECK(*type == map_type);
    const struct map *a = first;
    struct map *b = then;
    for (int i = 0; i < *count; i++) {
        struct map result = composed(a[i], b[i]);
        b[i].scale = result.scale;
        b[i].shift = result.shift;
    }
}

static struct map map_of(int owner, int index)
{
    return (struct map){2 * (uint32_t)(owner + index) + 3, 0, (uint32_t)(owner * 7919 + index)};
}

/* Returns the send buffer. */
static const void *prepare(int count, bool in_place)
{
    memset(in, 0, (size_t)count * sizeof *in);
    for (int i = 0; i < count; i++)
        (in_place ? in : out)[i] = map_of(rank, i);
    for (int i = 0; i < count; i++)
        in[i].hole = 77;
    return in_place ? MPI_IN_PLACE : out;
}

/* `in` holds elements [first, first + count) of the result over that many ranks. */
static void expect(int first, int count, int ranks)
{
    for (int i = 0; i < count; i++) {
        struct map result = map_of(0, first + i);
        for (int owner = 1; owner < ranks; owner++)
            result = composed(result, map_of(owner, first + i));
        CHECK_EQ(in[i].scale, result.scale);
        CHECK_EQ(in[i].shift, result.shift);
        CHECK_EQ(in[i].hole, 77);
    }
}

static void reduce(int count, bool in_place)
{
    struct rooted root = rooted_at(count % 2 ? last_root() : last_root() / 3);
    COLLECTIVE(MPI_Reduce, MPI_Ireduce, prepare(count, in_place && root.is_root), in, count,
               map_type, compose_op, root.argument);
    if (root.is_root)
        expect(0, count, peers);

    COLLECTIVE(MPI_Allreduce, MPI_Iallreduce, prepare(count, in_place), in, count, map_type,
               compose_op);
    expect(0, count, peers);
}

static void scan(int count, bool in_place)
{
    COLLECTIVE(MPI_Scan, MPI_Iscan, prepare(count, in_place), in, count, map_type, compose_op);
    expect(0, count, rank + 1);
    COLLECTIVE(MPI_Exscan, MPI_Iexscan, prepare(count, in_place), in, count, map_type, compose_op);
    if (rank > 0)
        expect(0, count, rank);
}

static void reduce_scatter(int count, bool in_place)
{
    /* Both groups of an intercommunicator must have the same total. */
    int share = count / (local_size * peers) * peers, total = share * local_size;
    COLLECTIVE(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, prepare(total, in_place), in,
               share, map_type, compose_op);
    expect(rank * share, share, peers);

    int counts[MOST_RANKS], first = 0;
    for (int i = 0, left = count; i < local_size; left -= counts[i++]) {
        counts[i] = i == local_size - 1 ? left : i % 3 * left / 4;
        first += i < rank ? counts[i] : 0;
    }
    COLLECTIVE(MPI_Reduce_scatter, MPI_Ireduce_scatter, prepare(count, in_place), in, counts,
               map_type, compose_op);
    expect(first, counts[rank], peers);
}

/* With terms of such different sizes, another grouping would round otherwise. */
static void sums_have_the_same_bits(void)
{
    double *terms = (double *)(void *)out, *sums = (double *)(void *)in;
    double one, everyones[MOST_RANKS];
    for (int i = 0; i < LONGEST; i++)
        terms[i] = (rank % 2 ? -1.0 : 1.1) / (rank + 3) * (double)(1LL << rank * 13 % 40);

    COLLECTIVE(MPI_Allreduce, MPI_Iallreduce, terms, &one, 1, MPI_DOUBLE, MPI_SUM);
    MPI_Allgather(&one, 1, MPI_DOUBLE, everyones, 1, MPI_DOUBLE, comm);
    for (int peer = 0; peer < peers; peer++)
        CHECK(everyones[peer] == one);

    COLLECTIVE(MPI_Allreduce, MPI_Iallreduce, terms, sums, LONGEST, MPI_DOUBLE, MPI_SUM);
    for (int i = 0; i < LONGEST; i++)
        CHECK(sums[i] == one);
    for (int root = 0; root < peers; root++) {
        COLLECTIVE(MPI_Reduce, MPI_Ireduce, terms, sums, 1, MPI_DOUBLE, MPI_SUM, root);
        CHECK(sums[0] == one);
    }
}

/* Built-in operations combine long vectors as they arrive, so each element has its own value. */
static void long_sums_land_in_place(bool in_place)
{
    int *terms = (int *)(void *)(in_place ? in : out), *sums = (int *)(void *)in;
    int share = LONGEST / peers;
    for (int call = 0; call < 3; call++) {
        const void *send = in_place && (call != 1 || rank == 0) ? MPI_IN_PLACE : terms;
        for (int i = 0; i < LONGEST; i++)
            terms[i] = 3 * i + rank;
        if (call == 0)
            COLLECTIVE(MPI_Allreduce, MPI_Iallreduce, send, sums, LONGEST, MPI_INT, MPI_SUM);
        else if (call == 1)
            COLLECTIVE(MPI_Reduce, MPI_Ireduce, send, sums, LONGEST, MPI_INT, MPI_SUM, 0);
        else
            COLLECTIVE(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, send, sums, share,
                       MPI_INT, MPI_SUM);

        int first = call == 2 ? rank * share : 0, count = call == 2 ? share : LONGEST;
        for (int i = 0; i < count && (call != 1 || rank == 0); i++)
            CHECK_EQ(sums[i], 3 * (first + i) * peers + peers * (peers - 1) / 2);
    }
}

static void cases(void)
{
    static const int counts[] = {0, 1, 100, 5000, LONGEST};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        for (int in_place = 0; in_place < (inter ? 1 : 2); in_place++) {
            reduce(counts[i], in_place);
            if (counts[i] == LONGEST)
                break;
            reduce_scatter(counts[i], in_place);
            if (!inter)
                scan(counts[i], in_place);
        }
    }
    if (!inter) {
        sums_have_the_same_bits();
        long_sums_land_in_place(false);
        long_sums_land_in_place(true);
    }
}

static void overlapping_calls_keep_apart(void)
{
    enum {
        CALLS = 40
    };
    int size, terms[CALLS], sums[CALLS];
    MPI_Request requests[CALLS];
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < CALLS; i++) {
        terms[i] = i;
        MPI_Iallreduce(&terms[i], &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = CALLS; i-- > 0;) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        CHECK_EQ(sums[i], i * size);
    }
}

int main(void)
{
    int commutes;
    MPI_Init(NULL, NULL);
    MPI_Type_vector(2, 1, 2, MPI_UINT32_T, &map_type);
    MPI_Type_commit(&map_type);
    MPI_Op_create(compose, false, &compose_op);
    MPI_Op_commutative(compose_op, &commutes);
    CHECK(!commutes);
    out = malloc(LONGEST * sizeof *out);
    in = malloc(LONGEST * sizeof *in);

    run_on_every_communicator(cases);
    overlapping_calls_keep_apart();

    free(in);
    free(out);
    MPI_Op_free(&compose_op);
    MPI_Type_free(&map_type);
    MPI_Finalize();
    return 0;
}
