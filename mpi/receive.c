/*
 * Receives, blocking and immediate.
 */
#include "mpi/request.h"

static ALWAYS_INLINE int receive_blocking(struct call *call, struct transfer_arguments given,
                                          MPI_Status *status)
{
    struct pml_transfer transfer;
    if (!transfer_resolve(call, given, TRANSFER_RECEIVE, &transfer))
        return call->error;
    return transfer_receive(call, &transfer, status);
}

ALIAS(MPI_Recv);
int PMPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Status *status)
{
    ENTER(call);
    return receive_blocking(&call, TRANSFER(buf, count, datatype, source, tag, comm), status);
}

ALIAS(MPI_Recv_c);
int PMPI_Recv_c(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                MPI_Comm comm, MPI_Status *status)
{
    ENTER(call);
    return receive_blocking(&call, TRANSFER(buf, count, datatype, source, tag, comm), status);
}

ALIAS(MPI_Irecv);
int PMPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    ENTER(call);
    return request_begin(&call, TRANSFER(buf, count, datatype, source, tag, comm), TRANSFER_RECEIVE,
                         0, request);
}

ALIAS(MPI_Irecv_c);
int PMPI_Irecv_c(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                 MPI_Comm comm, MPI_Request *request)
{
    ENTER(call);
    return request_begin(&call, TRANSFER(buf, count, datatype, source, tag, comm), TRANSFER_RECEIVE,
                         0, request);
}
