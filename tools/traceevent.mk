# The libtraceevent plugin. It takes the reader of recordings from the program's own sources.
TRACEEVENT_PLUGIN := $(BUILD)/traceevent/plugin_jitsnoop.so
TRACEEVENT_SOURCES := $(wildcard tools/traceevent/*.c user/base/*.c user/arch/*.c user/arch/*/*.c) \
	$(addprefix user/,formats/build_id.c formats/eh_frame.c formats/inlining.c formats/jitdump.c \
		recording/clocks.c recording/folder.c recording/history.c recording/replay.c \
		recording/steps.c)
TRACEEVENT_OBJECTS := $(TRACEEVENT_SOURCES:%.c=$(BUILD)/pic/%.o)

all test-programs: $(TRACEEVENT_PLUGIN)

$(BUILD)/pic/%.o: %.c
	@mkdir -p $(@D)
	$(call Q,CC  )$(CC) $(USER_FLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -fPIC -fvisibility=hidden \
		-ffunction-sections -MD -MP -c $< -o $@

$(TRACEEVENT_PLUGIN): $(TRACEEVENT_OBJECTS)
	@mkdir -p $(@D)
	$(call Q,LINK)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,--gc-sections,--as-needed $^ $(LDLIBS) -o $@

-include $(TRACEEVENT_OBJECTS:.o=.d)
