#include "ring.h"

size_t ring_write(struct ring *ring, const unsigned char *from, size_t count)
{
	if (count > RING_SIZE)
		count = RING_SIZE;
	for (size_t i = 0; i < count; i++)
		ring->bytes[(ring->start + ring->length + i) % RING_SIZE] = from[i];
	ring->length += count;
	return count;
}

int ring_read(struct ring *ring)
{
	if (ring->length == 0)
		return -1;
	signed char byte = ring->bytes[ring->start];
	ring->start = (ring->start + 1) % (RING_SIZE - 1);
	ring->length--;
	return byte;
}
