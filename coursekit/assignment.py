"""One assignment of a course: running a submission of it, and recording the result."""

import hashlib
import shutil
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbformat import NotebookNode, v4
from nbgrader.preprocessors import AssignLatePenalties, OverwriteCells, SaveAutoGrades
from nbgrader.utils import determine_grade, is_locked
from sqlalchemy.exc import SAWarning

from coursekit import repair, runner, submissions
from coursekit.course import Course, is_test, label


class Assignment:
    def __init__(self, course: Course, name: str, limits: runner.Limits) -> None:
        self.course, self.name, self.limits = course, name, limits
        self.source = course.notebook("source", name)
        self.release = nbformat.read(course.notebook("release", name), as_version=4)
        self.master = course.apply([OverwriteCells], self.release, name)
        self.max_score = sum(c.metadata.nbgrader.points for c in filter(is_test, self.master.cells))
        if _locked(self.master) != _locked(nbformat.read(self.source, as_version=4)):
            raise ValueError(
                f"{self.source} has changed since its release: run the assignments command first"
            )

    def folder(self, student: str) -> Path:
        return self.course.notebook("submitted", self.name, student).parent

    def check_solution(self) -> None:
        """Grade the model solution. This also compiles what it uses of cslite, for everyone."""
        patient = runner.Limits(
            max(20 * self.limits.seconds, 600), max(self.limits.gigabytes, 2), self.limits.cancelled
        )
        notebook, _ = self._run(self.source, patient)
        if (score := automatic_score(notebook)) < self.max_score:
            errors = [o for c in notebook.cells for o in c.get("outputs", []) if "ename" in o]
            cause = f" ({errors[0].ename}: {errors[0].evalue})" if errors else ""
            raise ValueError(
                f"the solution of {self.name} scores {score:g} of {self.max_score:g}{cause}, so "
                f"nothing was graded: run {self.source} to see why"
            )

    def grade(self, student: str) -> NotebookNode:
        """The student's notebook after running, with its status in its metadata."""
        try:
            fingerprint = self._fingerprint(student)
            path, remarks = submissions.find(self.folder(student))
            notebook, more = self._run(path, self.limits)
        except ValueError as error:
            return self.ungraded(str(error))
        notebook.metadata.coursekit = {
            "status": "; ".join(remarks + more) or "ok",
            "fingerprint": fingerprint,
        }
        return notebook

    def ungraded(self, status: str) -> NotebookNode:
        """A stand-in, worth nothing, for a submission that could not be run."""
        notebook = nbformat.from_dict(self.master)
        for cell in filter(is_test, notebook.cells):
            cell.outputs = [v4.new_output("error", ename="NotRun", evalue="", traceback=[])]
        notebook.metadata.coursekit = {"status": status, "fingerprint": None}
        return notebook

    def earlier_result(self, student: str) -> NotebookNode | None:
        """The recorded notebook, unless the work, the assignment or the limits have changed."""
        try:
            notebook = nbformat.read(self.course.notebook("autograded", self.name, student), 4)
            fingerprint = notebook.metadata.get("coursekit", {}).get("fingerprint")
            return notebook if fingerprint == self._fingerprint(student) else None
        except OSError, ValueError:
            return None

    def record(self, student: str, notebook: NotebookNode) -> None:
        """Save the automatic points, leaving manual marks alone, and the notebook for markers."""
        timestamp = self.course.directory.get_existing_timestamp(str(self.folder(student)))
        quiet = warnings.catch_warnings(action="ignore", category=SAWarning)  # nbgrader's own
        with quiet, self.course.gradebook() as gradebook:
            gradebook.update_or_create_student(student)
            gradebook.update_or_create_submission(self.name, student, timestamp=timestamp)
        steps = [SaveAutoGrades, AssignLatePenalties] if timestamp else [SaveAutoGrades]
        self.course.apply(steps, notebook, self.name, student)
        path = self.course.notebook("autograded", self.name, student)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # nbgrader's own autograder leaves it read-only
        nbformat.write(notebook, path)

    def _run(self, path: Path, limits: runner.Limits) -> tuple[NotebookNode, list[str]]:
        notebook, remarks = repair.rebuild(submissions.read(path), self.release, self.master)
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            for folder in (path.parent, self.source.parent):  # the instructor's files win
                for file in submissions.files(folder):
                    if file.suffix != ".ipynb":
                        copy = Path(scratch, file.relative_to(folder))
                        copy.parent.mkdir(parents=True, exist_ok=True)
                        shutil.copyfile(file, copy)
            remarks += runner.run(notebook, Path(scratch), self.course.root / ".cache", limits)
        return notebook, remarks

    def _fingerprint(self, student: str) -> str:
        digest = hashlib.sha256(repr(self.limits).encode())
        for folder in (self.folder(student), self.source.parent):
            for path in submissions.files(folder):
                with path.open("rb") as file:
                    digest.update(bytes(path.relative_to(folder)))
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


def automatic_score(notebook: NotebookNode) -> float:
    return sum(determine_grade(cell)[0] for cell in filter(is_test, notebook.cells))


def _locked(notebook: NotebookNode) -> dict[str | None, object]:
    cells = filter(is_locked, notebook.cells)
    return {label(cell): (cell.source, cell.metadata.nbgrader.get("points")) for cell in cells}
