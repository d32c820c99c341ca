def write_seeds(folder):
    (folder / "maps").write_text(
        "55d0c0a00000-55d0c0a21000 r-xp 00002000 fe:01 1835017    /opt/a b\\012c (deleted)\n"
        "7f3a10000000-7f3a10021000 rwxp 00000000 00:00 0 \n"
        "7f3a20000000-7f3a20001000 r-xs 00001000 00:01 2049       /memfd:doublemapper (deleted)\n"
        "7ffc5e1f0000-7ffc5e211000 rw-p 00000000 00:00 0          [stack]\n")
