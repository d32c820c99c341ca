"""The SVG's labels and comparisons, on recordings whose numbers are known."""
from xml.etree import ElementTree

from harness import jitsnoop
from sample_files import START, SampleFile

SVG = "{http://www.w3.org/2000/svg}"


def draw(*options):
    """Gives the picture, and each frame's group by its tooltip."""
    svg = ElementTree.fromstring(jitsnoop("report", "--flamegraph", "-", *options).stdout)
    return svg, {group.find(SVG + "title").text: group for group in svg.iter(SVG + "g")}


def test_labels_keep_the_informative_part():
    java = "void com.example.shop.ShoppingCartController.add{}(java.lang.String, int)"
    pattern = "RegExp:^([a-z0-9]+[._-]?)+@\u00e9xample" + "x" * 200
    file = SampleFile().add(START, [pattern], 21)
    for letter, count in zip("ABCD", (40, 20, 10, 4)):
        file.add(START, [java.format(letter)], count)
    file.add(START, ["JS:*parseEverything /app/main.js:1:2"], 5).write()
    assert [group.find(SVG + "text").text for group in draw()[1].values()][2:] == [
        "parseEv\u2026", pattern[:35] + "\u2026", "com.example.shop.ShoppingCartController.addA",
        "ShoppingCartController.addB", "\u2026tController.addC", "addD"]


def test_a_comparison_has_both_shares_and_what_is_gone():
    before, after = SampleFile(), SampleFile()
    for name, old, new in [("gone", 3, 0), ("halved", 4, 4), ("same", 1, 2), ("doubled", 2, 8),
                           ("new", 0, 6)]:
        before.add(START, [name], old)
        after.add(START, [name], new)
    before.write("before")
    after.write()
    svg, groups = draw("--baseline", "before")
    legend = {box.get("fill"): label.text for box, label in
              zip(svg.findall(SVG + "rect")[1:], svg.findall(SVG + "text")[1:])}
    boxes = {title: group.find(SVG + "rect") for title, group in groups.items()}
    assert [(title, legend[box.get("fill")], round(float(box.get("width")) / 11.8))
            for title, box in boxes.items()][2:] == [
        ("doubled (+20.0%; before 2 samples, 20.0%; after 8 samples, 40.0%, native)",
         "twice the share", 30),
        ("gone (-30.0%; before 3 samples, 30.0%; after 0 samples, 0.0%)", "gone", 15),
        ("halved (-20.0%; before 4 samples, 40.0%; after 4 samples, 20.0%, native)",
         "half the share", 30),
        ("new (+30.0%; before 0 samples, 0.0%; after 6 samples, 30.0%, native)", "new", 15),
        ("same (+0.0%; before 1 sample, 10.0%; after 2 samples, 10.0%, native)", "the same", 10)]
