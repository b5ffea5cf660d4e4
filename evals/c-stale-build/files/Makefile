OBJECTS = main.o greet.o

hello: $(OBJECTS)
	$(CC) -o $@ $(OBJECTS)

main.o: main.c greet.h
greet.o: greet.c greet.h

clean:
	rm -f hello $(OBJECTS)
