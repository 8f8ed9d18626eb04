"""The rules of CONTRIBUTING.md that a script can check, and the links and paths in the docs."""

import re
import unittest
from collections import Counter, defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ["backend", "driver", "frontend", "grammar", "ir", "runtime", "support"]
SOURCES = [path.relative_to(ROOT) for folder in FOLDERS for path in (ROOT / folder).rglob("*.[ch]")
           if "node_modules" not in path.parts]
# The headers in runtime/compat are C++, and their names are AMD's.
HEADERS = [path for path in SOURCES if path.suffix == ".h" and "compat" not in path.parts]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md"),
         ROOT / "tests/README.md"]


def text_of(path):
    return (ROOT / path).read_text(encoding="utf-8")


def prose_of(page):
    return re.sub(r"^ *```.*?^ *```$", "", text_of(page), flags=re.M | re.S)


def anchors_of(page):
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", prose_of(page), re.M)}


class Code(unittest.TestCase):
    maxDiff = None

    def test_no_folder_is_crowded(self):
        counts = Counter(str(path.parent) for path in SOURCES)
        self.assertEqual({folder: n for folder, n in counts.items() if n > 40}, {})

    def test_a_type_is_defined_in_one_header(self):
        definition = re.compile(r"^\} (\w+);|^typedef (?!struct \w+ \w+;)[^(\n]*?(\w+);"
                                r"|^typedef VEC\(.*\) (\w+);|^(?:struct|union) (\w+) \{", re.M)
        homes = defaultdict(set)
        for header in HEADERS:
            for names in definition.findall(text_of(header)):
                homes["".join(names)].add(str(header))
        self.assertGreater(len(homes), 200)
        self.assertEqual({name: where for name, where in homes.items() if len(where) > 1}, {})

    def test_a_function_is_declared_in_the_header_of_its_file(self):
        start = r"^(?!static|typedef|extern)\w[\w *]*?\b(\w+)\([^;{]*\)"
        declared = defaultdict(list)
        for header in HEADERS:
            for name in re.findall(start + r"[^;{]*;", text_of(header), re.M):
                declared[header.parent, name].append(header.stem.removesuffix("_internal"))
        strays = [f"{path}: {name}" for path in SOURCES if path.suffix == ".c"
                  for name in re.findall(start + r" \{", text_of(path), re.M)
                  for module in declared[path.parent, name]
                  if path.stem != module and not path.stem.startswith(module + "_")]
        self.assertEqual(strays, [])


class Docs(unittest.TestCase):
    maxDiff = None

    def test_links_lead_somewhere(self):
        broken = []
        for page in PAGES:
            prose = re.sub(r"`[^`\n]*`", "", prose_of(page))
            for name, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose):
                target = page.parent / name if name else page
                if not target.exists() or (anchor and anchor not in anchors_of(target)):
                    broken.append(f"{page.relative_to(ROOT)}: {name}#{anchor}")
        self.assertEqual(broken, [])

    def test_no_page_has_the_marks_of_a_merge(self):
        self.assertEqual([page.name for page in PAGES
                          if re.search(r"^(<{7}|>{7}) ", text_of(page), re.M)], [])

    def test_the_internals_name_files_that_exist(self):
        known = "".join(f"/{path}\n" for path in SOURCES)
        missing = [f"{page.name}: {name}"
                   for page in [ROOT / "docs/architecture.md", *ROOT.glob("docs/internals/*.md")]
                   for name in re.findall(r"`([\w/]+\.[ch])`", prose_of(page))
                   if f"/{name}\n" not in known]
        self.assertEqual(missing, [])

    def test_the_readme_lists_each_page_for_users(self):
        readme = text_of("README.md")
        pages = [page.relative_to(ROOT) for page in ROOT.glob("docs/**/*.md")]
        self.assertEqual([str(page) for page in pages
                          if "internals" not in page.parts and f"({page})" not in readme], [])


if __name__ == "__main__":
    unittest.main()
