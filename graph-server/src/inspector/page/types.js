// The server's objects, as far as the page reads them.

/**
 * @typedef {Record<string, any>} Fields
 * @typedef {{ assistant_id: string, graph_id: string, name: string, description: string | null,
 *   config: Fields, context: Fields }} Assistant
 * @typedef {{ input_schema: Fields, state_schema: Fields }} Schemas
 * @typedef {{ id: string, graph: string | null, status: string, until: string | null, updated_at: string }} Row
 * @typedef {Row & { assistant: string | null, parent: string | null, revision: number, signal_names: string[],
 *   reduced: string[] }} Overview
 * @typedef {{ id: string, value: any, response_schema?: Fields }} Interrupt
 * @typedef {{ name: string, node: string, deadline: string | null, default: unknown }} AboutQuestion
 * @typedef {{ next: string[], tasks: { name: string, error: string | null }[], interrupts: Interrupt[],
 *   checkpoint: { checkpoint_id: string | null }, metadata: { questions?: Record<string, AboutQuestion> } }} Head
 * @typedef {{ kind: string, subject: string | null, node: string, until: string | null }} Wait
 * @typedef {{ waits: Wait[], signals: Record<string, number>, refused_signals: string[] }} Waits
 * @typedef {{ tasks: number, ended: number, error: string | null }} Visits
 * @typedef {{ nodes: Record<string, Visits>, moves: [string, string][],
 *   calls: { node: string, path: string, graph: string }[] }} Trail
 * @typedef {{ id: number, parent: number, step: number, time: string, origin: string,
 *   nodes: Record<string, number>, fields: string[], is_current: boolean }} Checkpoint
 * @typedef {{ depth: number, kind: string, name: string, subject: string | null, began: number,
 *   ended: number | null, error: string | null, usage: Record<string, number> }} Span
 * @typedef {{ path: string, label: string, is_terminal: boolean, can_open: boolean, x: number, y: number,
 *   width: number, height: number, inside: Drawing | null }} DrawnNode
 * @typedef {{ from: string, to: string, label: string | null, is_conditional: boolean,
 *   points: [number, number][] }} DrawnEdge
 * @typedef {{ width: number, height: number, nodes: DrawnNode[], edges: DrawnEdge[] }} Drawing
 * @typedef {string | { tag: string, href?: string, start?: number, children: Markdown[] }} Markdown
 * @typedef {{ id: string, type: string, content: string | Fields[], name?: string, status?: string,
 *   tool_calls?: { id: string, name: string, args: unknown }[], tool_call_id?: string,
 *   additional_kwargs?: Fields, usage_metadata?: Fields }} Message
 */

export {};
