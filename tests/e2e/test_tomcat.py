"""Debian's Tomcat under wrk, with no flags."""
import re
from pathlib import Path

from harness import Observer, symbols, wait_until
from health import watch
from tomcat import load, start_tomcat


def test_a_hot_method_in_a_jsp_comes_first_and_the_jit_is_healthy():
    tomcat, address = start_tomcat()
    wait_until(lambda: load(address) or any("_jsp.score" in f["name"] and f["tier"] == "c2"
                                            for f in symbols("-p", tomcat.pid)), "C2")
    observer = Observer("profile", "-p", tomcat.pid, "-F", "499", "--folded", "stacks.folded")
    load(address)
    observer.stop()
    assert "int org.apache.jsp.hot_jsp.planted(int, int)" in observer.read_line()
    assert re.search(r"HttpServlet\.service\(.*_jspService.*\.score\(int\);[^;]*\.planted",
                     Path("stacks.folded").read_text())
    assert not watch(tomcat.pid, lambda: load(address)).findings
