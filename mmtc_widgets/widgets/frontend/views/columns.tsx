// The Open form's grid: a file's own cells, with the role of each column above its header.

import { Fragment } from "preact";
import type { ViewProps } from "../protocol";
import "./columns.css";

type Arm = number | string | null;

interface Role {
  field: string;
  arm: Arm;
  outcome: string | null;
}

interface Column extends Role {
  header: string;
  /** Whether a question names this column. */
  isInDoubt: boolean;
}

interface Props {
  fields: [field: string, label: string][];
  /** The fields that may belong to an arm and an outcome. */
  resultFields: string[];
  arms: (number | string)[];
  showsArms: boolean;
  showsOutcomes: boolean;
  columns: Column[];
  rows: { number: number; cells: string[]; problems: string[] }[];
}

interface RoleEditorProps {
  column: Column;
  props: Props;
  setRole: (role: Role) => void;
}

function RoleEditor({ column, props, setRole }: RoleEditorProps) {
  const { header, field, arm, outcome } = column;
  const isResult = props.resultFields.includes(field);
  const armOptions: Arm[] = [null, ...new Set([...props.arms, ...(arm === null ? [] : [arm])])];
  const hasOutcome = isResult || field === "correlation" || field === "covariance";
  return (
    <div class="mmtc-columns-role">
      <select
        aria-label={header}
        data-help={`What the column “${header}” holds.`}
        value={field}
        onChange={(event) =>
          setRole({ field: event.currentTarget.value, arm: null, outcome: null })
        }
      >
        {props.fields.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      {props.showsArms && (isResult || field === "treatment") && (
        <select
          aria-label={`Arm of ${header}`}
          data-help="The arm that this column belongs to, where a row holds several arms."
          value={armOptions.indexOf(arm)}
          onChange={(event) =>
            setRole({ field, arm: armOptions[+event.currentTarget.value], outcome })
          }
        >
          {armOptions.map((option, index) => (
            <option key={option} value={index}>
              {typeof option === "number" ? `Arm ${option}` : (option ?? "Whole row")}
            </option>
          ))}
        </select>
      )}
      {props.showsOutcomes && hasOutcome && (
        <input
          key={outcome}
          type="text"
          aria-label={`Outcome of ${header}`}
          data-help="The outcome that this column belongs to. Leave it empty for an n that all outcomes share."
          placeholder="outcome"
          defaultValue={outcome ?? ""}
          onChange={(event) => setRole({ field, arm, outcome: event.currentTarget.value })}
        />
      )}
    </div>
  );
}

export default function Columns({ props, send }: ViewProps<Props>) {
  const { columns, rows } = props;
  const getState = ({ field, isInDoubt }: Column) => ({
    "data-field": field,
    "data-doubt": isInDoubt || undefined,
  });
  return (
    <div class="mmtc-columns">
      <table aria-label="The file's cells, with each column's role">
        <thead>
          <tr>
            <th scope="row">Role</th>
            {columns.map((column, index) => (
              <td key={column.header} {...getState(column)}>
                <RoleEditor
                  column={column}
                  props={props}
                  setRole={(role) => send({ index, ...role })}
                />
              </td>
            ))}
          </tr>
          <tr>
            <th scope="col">Row</th>
            {columns.map((column) => (
              <th key={column.header} scope="col" title={column.header} {...getState(column)}>
                {column.isInDoubt && <b title="A question above names this column">? </b>}
                {column.header}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ number, cells, problems }) => (
            <Fragment key={number}>
              <tr data-problem={problems.length > 0 || undefined}>
                <th scope="row">{number}</th>
                {columns.map((column, index) => (
                  <td key={column.header} title={cells[index]} {...getState(column)}>
                    {cells[index]}
                  </td>
                ))}
              </tr>
              {problems.length > 0 && (
                <tr data-problem>
                  <th scope="row">▲</th>
                  <td colSpan={columns.length} class="mmtc-columns-message">
                    <span>{problems.join(" ")}</span>
                  </td>
                </tr>
              )}
            </Fragment>
          ))}
        </tbody>
      </table>
    </div>
  );
}
