/*
 * Random nested types, sent to and from their packed form at sizes that reach every protocol.
 */
// job: -n 1
// job: -n 2
#include "tests/datatype/model.h"

static int next, previous;

static void check_same(const void *actual, const void *expected, size_t size, int seed)
{
    if (memcmp(actual, expected, size) != 0)
        check_fail(__FILE__, __LINE__, "seed %d gave other bytes than its type map", seed);
}

static void check_pack(const struct sample *sample, int seed)
{
    int size, position = 0;
    MPI_Pack_size(sample->count, sample->type.handle, MPI_COMM_WORLD, &size);
    CHECK_EQ(size, sample->all.size);
    unsigned char *packed = zeroed((size_t)size), *typed = zeroed(sample->span);

    MPI_Pack(sample_buffer(sample, sample->full), sample->count, sample->type.handle, packed, size,
             &position, MPI_COMM_WORLD);
    CHECK_EQ(position, size);
    check_same(packed, sample->packed, (size_t)size, seed);

    position = 0;
    MPI_Unpack(packed, size, &position, sample_buffer(sample, typed), sample->count,
               sample->type.handle, MPI_COMM_WORLD);
    CHECK_EQ(position, size);
    check_same(typed, sample->sparse, sample->span, seed);
    free(packed);
    free(typed);
}

static void check_transfer(const struct sample *sample, int seed, bool from_typed, bool to_typed)
{
    int size = (int)sample->all.size, elements;
    size_t length = to_typed ? sample->span : (size_t)size;
    unsigned char *received = zeroed(length);
    MPI_Datatype type = sample->type.handle;
    MPI_Status status;

    MPI_Sendrecv(from_typed ? sample_buffer(sample, sample->full) : sample->packed,
                 from_typed ? sample->count : size, from_typed ? type : MPI_PACKED, next, 0,
                 to_typed ? sample_buffer(sample, received) : received,
                 to_typed ? sample->count : size, to_typed ? type : MPI_PACKED, previous, 0,
                 MPI_COMM_WORLD, &status);
    check_same(received, to_typed ? sample->sparse : sample->packed, length, seed);
    MPI_Get_elements(&status, type, &elements);
    CHECK_EQ(elements, sample->all.count);
    free(received);
}

static void check_absolute_addresses(void)
{
    static double far = 2.5;
    int near[2] = {3, 4};
    MPI_Aint addresses[2];
    MPI_Datatype type;
    MPI_Get_address(&far, &addresses[0]);
    MPI_Get_address(near, &addresses[1]);
    MPI_Type_create_struct(2, (int[]){1, 2}, addresses, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT},
                           &type);
    MPI_Type_commit(&type);

    struct {
        double far;
        int near[2];
    } in, out = {7.5, {8, 9}};
    MPI_Sendrecv(MPI_BOTTOM, 1, type, next, 0, &in, sizeof in, MPI_PACKED, previous, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(in.far == 2.5 && in.near[0] == 3 && in.near[1] == 4);

    MPI_Request request;
    MPI_Irecv(MPI_BOTTOM, 1, type, previous, 0, MPI_COMM_WORLD, &request);
    MPI_Type_free(&type);
    MPI_Send(&out, sizeof out, MPI_PACKED, next, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(far == 7.5 && near[0] == 8 && near[1] == 9);
}

int main(void)
{
    int rank, size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;

    for (int seed = 1; seed <= 100; seed++) {
        struct sample sample = sample_create((uint64_t)seed, 1L << seed % 20);
        check_pack(&sample, seed);
        check_transfer(&sample, seed, true, false);
        check_transfer(&sample, seed, false, true);
        check_transfer(&sample, seed, true, true);
        sample_free(&sample);
    }
    check_absolute_addresses();
    MPI_Finalize();
}
