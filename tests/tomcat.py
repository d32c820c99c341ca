"""Debian's Tomcat with no flags, and load for it from wrk."""
import re
import shutil
import subprocess
from pathlib import Path

from harness import SOURCES, Process, run
from jvm import DEBIAN

HOME = Path("/usr/share/tomcat10")
SERVER = """<Server port="-1"><Service name="test">
  <Connector address="127.0.0.1" port="0"/>
  <Engine name="test" defaultHost="localhost"><Host name="localhost" appBase="webapps"/></Engine>
</Service></Server>"""
WEB = """<web-app>
  <servlet>
    <servlet-name>jsp</servlet-name>
    <servlet-class>org.apache.jasper.servlet.JspServlet</servlet-class>
  </servlet>
  <servlet-mapping><servlet-name>jsp</servlet-name><url-pattern>*.jsp</url-pattern></servlet-mapping>
</web-app>"""


def start_tomcat():
    """Gives the process and the address of the page."""
    for folder in "conf", "webapps/ROOT":
        Path(folder).mkdir(parents=True)
    Path("conf/server.xml").write_text(SERVER)
    Path("conf/web.xml").write_text(WEB)
    shutil.copy(SOURCES / "java/hot.jsp", "webapps/ROOT")
    tomcat = Process(DEBIAN / "bin/java", f"-Dcatalina.home={HOME}",
                     f"-Dcatalina.base={Path.cwd()}",
                     "-cp", f"{HOME}/bin/bootstrap.jar:{HOME}/bin/tomcat-juli.jar:{HOME}/lib/*",
                     "org.apache.catalina.startup.Bootstrap", stderr=subprocess.STDOUT)
    port = re.search(r"-(\d+)\"", tomcat.expect("Starting ProtocolHandler"))[1]
    tomcat.expect("Server startup in")
    return tomcat, f"http://127.0.0.1:{port}/hot.jsp"


def load(address):
    assert "Non-2xx" not in run("wrk", "-t1", "-c4", "-d2", "--timeout", "60", address).stdout
