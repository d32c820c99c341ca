import subprocess


def write_seeds(folder):
    subprocess.run(["gcc", "-shared", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro", "-xc", "-",
                    "-o", folder / "library"], input=b"static void a() {} void b() { a(); }",
                   check=True)
    (folder / "kallsyms").write_text(
        "ffffffff81000000 T _stext\nffffffff81000010 t local\n"
        "ffffffffc0000000 t one\t[mod]\nffffffffc0000040 t two\t[mod]\n")
