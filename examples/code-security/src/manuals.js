import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Router } from "express";

export const manuals = Router();

manuals.get("/manuals", async (req, res) => {
  try {
    res.type("pdf").send(await readFile(join("/srv/manuals", req.query.name)));
  } catch {
    res.status(404).send(`<p>No manual is called ${req.query.name}.</p>`);
  }
});
