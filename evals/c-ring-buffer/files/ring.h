#include <stddef.h>

#define RING_SIZE 8

/* A queue of up to RING_SIZE bytes. One that is all zeros is empty. */
struct ring {
	unsigned char bytes[RING_SIZE];
	size_t start, length;
};

/* Adds as many of the bytes as fit, and returns how many that was. */
size_t ring_write(struct ring *ring, const unsigned char *from, size_t count);

/* Takes the oldest byte, 0 to 255, or returns -1 if there is none. */
int ring_read(struct ring *ring);
