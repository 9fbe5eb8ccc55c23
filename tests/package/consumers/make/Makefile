# By pkg-config. The tests copy examples/ and ../*.c in beside this file.
flags = $(shell pkg-config $(1))

shared: hybrid standalone pipeline_owned control nvsci
static: hybrid-static standalone-static

hybrid standalone: %: %.c
	$(CC) -o $@ $< $(LDFLAGS) $(call flags,--cflags --libs dlashim-cudla dlashim-fake)

pipeline_owned: pipeline_owned.c
	$(CC) -o $@ $< $(LDFLAGS) $(call flags,--cflags --libs dlashim)

control nvsci: %: %.c
	$(CC) -o $@ $< $(LDFLAGS) $(call flags,--cflags --libs dlashim-fake)

# Only dlashim is static: the fakes are always shared, and so is the C library.
%-static: %.c
	$(CC) -o $@ $< $(LDFLAGS) $(call flags,--cflags --libs dlashim-fake) \
		$(patsubst -ldlashim,-l:libdlashim.a,$(call flags,--static --cflags --libs dlashim))
