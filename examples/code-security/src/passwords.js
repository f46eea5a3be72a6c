import { createHash } from "node:crypto";
import { db } from "./db.js";
import { sendMail } from "./mail.js";

export function hashPassword(password) {
  return createHash("md5").update(password).digest("hex");
}

export async function startReset(email) {
  const token = Math.floor(Math.random() * 1e6).toString();
  await db.query("UPDATE customers SET reset_token = $1 WHERE email = $2", [token, email]);
  console.log(`reset token for ${email}: ${token}`);
  await sendMail(email, `https://shop.example.com/reset?token=${token}`);
}
