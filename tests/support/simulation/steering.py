"""A person who tells, answers and opens tasks, and what they are promised."""

from parallel_issues.lifecycle import steering
from parallel_issues.model.job import Ending, Job, JobStage, Outcome, Progress, Role
from parallel_issues.model.run import Ask, Request
from parallel_issues.model.stages import Stopped
from parallel_issues.model.steering import Handback
from tests.support.simulation.runner import FILES, QUESTION, StartedJob


class Steerer:
    def __init__(self, history):
        self.history, self.world, self.store = history, history.world, history.store
        self.random = self.world.random
        self.is_there = self.random.random() < 0.5
        self.sessions = {}  # by job: the task that it opens
        self.heard = set()  # a task and a message that its builder has been given
        self.world.as_time_passes.append(self.act)

    def act(self):
        for job_id, key in list(self.sessions.items()):
            self._work_in(job_id, key)
        tasks = list(self.store.states.values())
        for task in filter(steering.question, tasks):
            if self.world.happens("people", 0.2) and not self.store.posted:
                self.tell(task)
        task = self.random.choice(tasks)
        if not self.is_there or self.store.posted:
            return
        if self.world.happens("people", 0.03):
            self.tell(task)
        elif self.world.happens("people", 0.01) and (task.work or task.job):
            self.open(task)
        elif self.world.happens("people", 0.02) and isinstance(task.stage, Stopped):
            self.history.promises.taken_up(task, Ask.FRESH)
            self.store.post(Request(Ask.FRESH, task.key))

    def tell(self, task):
        self.history.promises.taken_up(task, Ask.TELL)
        self.store.post(Request(Ask.TELL, task.key, f"[message {len(self.world.lines)}]"))

    def open(self, task):
        job_id = f"open-{len(self.world.lines)}"
        self.sessions[job_id] = task.key
        self.history.promises.taken_up(task, Ask.OPEN)
        self.history.runner.sessions[job_id] = StartedJob(None, 0, Progress(JobStage.WORKING))
        self.store.post(Request(Ask.OPEN, task.key, job_id))

    def _work_in(self, job_id, key):
        runner, git, task = self.history.runner, self.history.git, self.store.states.get(key)
        session = runner.sessions[job_id]
        if not (task and task.job and task.job.id == job_id) or self.random.random() < 0.7:
            return
        assert all(each.job.task != key or not each.job.role for each in runner.live()), "an agent beside a person"
        head = task.job.start
        if self.random.random() < 0.6:
            head = git.edit(head, [(self.random.choice(FILES), f"by hand at {self.world.seconds:.2f}")])
        if (old := git.tip(task.branch)) and not git.contains(head, old):
            git.branches[f"{task.branch}-saved-{old}"] = old
        git.branches[task.branch] = head
        choice = self.random.choice([*Handback, None])
        ending = Ending.DONE if choice else Ending.LOST
        session.outcome = Outcome(ending, head=head, agent_started=False, handback=choice)
        self.history.promises.approved.pop(key, None)
        self.history.promises.stopped.pop(key, None)
        self.world.say(f"a person leaves task {key} at {head}: {choice}")
        del self.sessions[job_id]

    # The promises.

    def starting(self, job: Job):
        messages = self.store.states[job.task].steering.messages
        assert not job.role or all(each.text in job.prompt for each in messages), f"not told: {job.id} lacks a message"
        assert len(set(messages)) == len(messages), f"effect twice: task {job.task} has a message twice"
        assert not any(each.question for each in messages) or not job.role or QUESTION in job.prompt

    def hears(self, job: Job, text):
        if job.role is Role.BUILD:
            messages = self.store.states[job.task].steering.messages
            self.heard |= {(job.task, each.text) for each in messages if each.text in text}

    def merging(self, task):
        unheard = [each.text for each in task.steering.messages if (task.key, each.text) not in self.heard]
        assert not unheard, f"not told: task {task.key} lands without {unheard}"
        assert not (task.job and task.job.by_person), f"task {task.key} lands while it is open"
