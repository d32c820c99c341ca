"""A Flask application with one hot function. It prints its port."""
import logging

import flask
import werkzeug.serving

app = flask.Flask(__name__)


def checksum(rounds):
    total = 0
    for number in range(rounds):
        total = (total + number) & 0xff
    return total


@app.route("/")
def view():
    return flask.jsonify(total=checksum(20000))


logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = werkzeug.serving.make_server("127.0.0.1", 0, app, threaded=True)
print(server.port, flush=True)
server.serve_forever()
