from harness import run

SYMBOLS = {"gdb": ["__jit_debug_register_code", "__jit_debug_descriptor"],
           "frames": ["__register_frame", "__deregister_frame", "__register_frame_info_bases"],
           "musl": ["no_tables"],
           "others": ["gHotSpotVMStructs", "luaJIT_setmode", "PyUnstable_WritePerfMapEntry",
                      "getJit", "v8dbg_SmiTag", "beamasm_purge_module"]}


def write_seeds(folder):
    for name, symbols in SYMBOLS.items():
        run("cc", "-shared", "-nostdlib", "-Wl,-z,noseparate-code", "-x", "c", "-", "-o",
            folder / name, input="".join(f"void {symbol}(void) {{}}" for symbol in symbols))
