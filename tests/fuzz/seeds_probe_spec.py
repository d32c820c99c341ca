def write_seeds(folder):
    for n, spec in enumerate(["register:addr=arg1,size=arg2,name=arg3",
                              "_ZN3jit4emit*:addr=+0(arg1),size=+8(+16(arg2)):u16,name=arg7",
                              "moved:addr=arg1,to=arg2", "freed:addr=arg1,end=arg2"]):
        (folder / str(n)).write_text(spec)
