/** Keeps answers in a notebook's metadata, where `mmtc_widgets/homework/submission.py` reads them. */
import type { INotebookModel } from "@jupyterlab/notebook";

const ANSWERS_KEY = "mmtc_answers";
const ASSIGNMENT_KEY = "mmtc_assignment";

export interface SavedAnswer {
  /** The wording that `feedback` refers to. */
  question: string;
  answer: string;
  /** The mark and explanation. Empty until a kernel has checked `answer`. */
  feedback: string;
  /** In homework, the checksum of the data when the answer was given. */
  checksum?: string;
}

/** Identifies a homework notebook, its student, and the data generated for that student. */
export interface AssignmentRecord {
  id: string;
  student: string;
  checksum: string;
}

export class QuestionStore {
  constructor(readonly model: INotebookModel) {}

  getAnswer(id: string): SavedAnswer | undefined {
    return this.model.getMetadata(ANSWERS_KEY)?.[id];
  }

  setAnswer(id: string, answer: SavedAnswer): void {
    this.model.setMetadata(ANSWERS_KEY, { ...this.model.getMetadata(ANSWERS_KEY), [id]: answer });
  }

  getAssignment(): AssignmentRecord | undefined {
    return this.model.getMetadata(ASSIGNMENT_KEY);
  }

  setAssignment({ id, student, checksum }: AssignmentRecord): void {
    this.model.setMetadata(ASSIGNMENT_KEY, { id, student, checksum });
  }
}
