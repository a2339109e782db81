CC = mpicc

ring: ring.o
